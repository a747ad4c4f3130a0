import type { Frame } from '../wire';

const LARGE = 8000;

/** Puts the host's fragments into an element, by id. */
export class Patcher {
  private _containers = new Map<string, WeakRef<Element>>();
  private _tails = new WeakMap<Element, ChildNode[]>();

  constructor(
    root: Element,
    private _prepare: (fragment: DocumentFragment) => void
  ) {
    this._containers.set('root', new WeakRef(root));
  }

  /** In the element named `id`: drop the last tail, append `final`, and append `tail`. */
  apply([, id, final, tail]: Frame['ops'][number]): void {
    const container = this._containers.get(id)?.deref();
    if (!container) {
      return;
    }
    const active = document.activeElement;
    const old = this._tails.get(container) ?? [];
    const hadFocus = old.some(node => node.contains(active));
    const place = hadFocus ? controls(container).indexOf(active as HTMLElement) : -1;
    old.forEach(node => node.remove());
    const [kept, passing] = [this._parse(final), this._parse(tail)];
    this._tails.set(container, [...passing.childNodes]);
    const large = final.length > LARGE && container.matches('.jp-acp-markdown');
    container.append(large ? deferred(kept) : kept, passing);
    if (hadFocus) {
      // Someone who uses the keyboard must not be thrown back to the top of the page.
      const next = controls(container)[Math.max(place, 0)] ?? controls(container)[0];
      (next ?? container.closest<HTMLElement>('.jp-acp'))?.focus({ preventScroll: true });
    }
  }

  private _parse(html: string): DocumentFragment {
    const template = document.createElement('template');
    template.innerHTML = html;
    for (const element of template.content.querySelectorAll<HTMLElement>('[data-acp]')) {
      this._containers.set(element.dataset.acp!, new WeakRef(element));
    }
    this._prepare(template.content);
    return template.content;
  }
}

/** The browser lays this out when it nears the window, so a flood of text blocks nothing. */
function deferred(content: DocumentFragment): HTMLElement {
  const chunk = document.createElement('div');
  chunk.style.contentVisibility = 'auto';
  chunk.style.containIntrinsicHeight = `auto ${Math.round(content.textContent.length / 2)}px`;
  chunk.append(content);
  return chunk;
}

function controls(container: Element): HTMLElement[] {
  return [...container.querySelectorAll<HTMLElement>('summary, button, select, input, a')];
}
