/** A turn or a session in the page. Python draws it; this patches it in and sends clicks back. */

import type { Frame, Target } from '../wire';
import { button, element, inSight, keepAtEnd, messageOf, whenSeen } from './dom';
import type { Host, Name, Params } from './host';
import { Patcher } from './patcher';
import { steadyUnderPress } from './steady';

/** A control that is answered sooner than this never shows as busy, which would only flicker. */
const UNNOTICED_MS = 100;

type Fields = Record<string, unknown>;
type Action<N extends Name> = (params: Params<N>, from: HTMLElement) => unknown;

/** What the page around a view can do for it. */
export interface Surroundings {
  host: Host;
  typeset?: (formula: HTMLElement) => void;
  /** `code` is as the turn `shown` shows it, and so has secrets masked. */
  insertCell?: (code: string, from: HTMLElement, shown: Target) => unknown;
  /** The `page.` methods that buttons name. A button whose method is not here is left out. */
  actions: { [N in Name]?: Action<N> };
}

export class View {
  readonly node = element('div', 'jp-acp mathjax_ignore tex2jax_ignore');
  /** Resolves when the first frame is drawn, and rejects if the host cannot show this. */
  readonly ready: Promise<void>;
  private _id = crypto.getRandomValues(new Uint32Array(2)).join('-');
  private _failure = element('div', 'jp-acp-failure');
  private _patcher: Patcher;
  private _clockOffset = 0;
  private _timer = 0;
  private _added: HTMLElement[] = [];
  private _acting = new Set<Element>();
  /** Folds that the user has opened or closed, until the host knows of it. */
  private _toggling = new Map<string, boolean>();
  private _change: (change: () => void) => void;

  constructor(
    private _target: Target,
    private _around: Surroundings,
    private _signal: AbortSignal
  ) {
    const body = element('div');
    this._failure.role = 'alert';
    this.node.tabIndex = -1;
    this.node.classList.toggle('jp-acp-turn', 'turn' in _target);
    this.node.append(body, this._failure);
    this._patcher = new Patcher(body, fragment => this._prepare(fragment));
    this._change = steadyUnderPress(this.node, _signal);
    this._listen();
    this.ready = new Promise((resolve, reject) => {
      const follower = {
        frame: (frame: Frame) => this._change(() => resolve(this._draw(frame))),
        paused: () => this._say('The connection to the server is lost. Reconnecting…', true),
        failed: (error: Error) => reject(this._say(error.message, true) ?? error)
      };
      _around.host.follow(this._id, _target, follower, _signal);
    });
    this.ready.catch(() => undefined);
    _signal.addEventListener('abort', () => clearInterval(this._timer));
  }

  private _draw(frame: Frame): void {
    if (this.node.classList.contains('jp-acp-offline')) {
      this._say('');
    }
    this._clockOffset = frame.now - Date.now() / 1000;
    frame.ops.forEach(op => this._patcher.apply(op));
    this._added.splice(0).forEach(each => this._attached(each));
    if (frame.done) {
      clearInterval(this._timer);
      this._timer = 0;
    }
  }

  private _prepare(fragment: DocumentFragment): void {
    addCodeButtons(fragment, this._around, this._target);
    for (const control of fragment.querySelectorAll<HTMLElement>('[data-do^="page."]')) {
      control.hidden = !this._around.actions[control.dataset.do as Name];
    }
    for (const [key, open] of this._toggling) {
      fragment.querySelector(`[data-fold="${key}"]`)?.toggleAttribute('open', open);
    }
    this._added.push(
      ...fragment.querySelectorAll<HTMLElement>(
        '.jp-acp-math, .jp-acp-request, .jp-acp-turns, [data-turn], [data-since]'
      )
    );
  }

  private _attached(added: HTMLElement): void {
    const { turn, since } = added.dataset;
    if (turn) {
      const target = { session: this._target.session, turn: Number(turn), prompt: true };
      const show = () => added.append(new View(target, this._around, this._signal).node);
      whenSeen(added, show, this._signal);
    } else if (since) {
      this._timer ||= window.setInterval(() => this._tick(), 1000);
      this._tick();
    } else if (added.matches('.jp-acp-turns')) {
      keepAtEnd(added, this._signal);
    } else if (added.matches('.jp-acp-math')) {
      whenSeen(added, () => this._around.typeset?.(added), this._signal);
    } else {
      // Lower down the page, someone is reading something else; they get a notification instead.
      requestAnimationFrame(() => inSight(this.node) && added.scrollIntoView({ block: 'nearest' }));
    }
  }

  private _tick(): void {
    const clock = this.node.querySelector<HTMLElement>('.jp-acp-meters > [data-since]');
    if (clock) {
      const now = Date.now() / 1000 + this._clockOffset;
      const seconds = Math.max(0, Math.floor(now - Number(clock.dataset.since)));
      const minutes = Math.floor(seconds / 60);
      clock.textContent = `${minutes ? `${minutes} min ` : ''}${seconds % 60} s`;
    }
  }

  private _listen(): void {
    const on = <K extends keyof HTMLElementEventMap>(
      type: K,
      handle: (event: HTMLElementEventMap[K], target: HTMLElement) => void
    ) =>
      this.node.addEventListener(type, event => {
        const target = event.target as HTMLElement;
        if (target.closest('.jp-acp') === this.node) {
          handle(event, target);
        }
      });
    on('mousedown', (event, target) => {
      // The button is about to go, so the caret stays wherever the user was typing.
      if (target.closest('button.jp-acp-option')) {
        event.preventDefault();
      }
    });
    on('click', (event, target) => {
      const fold = target.closest('summary')?.parentElement as HTMLDetailsElement | undefined;
      const control = target.closest<HTMLElement>('button[data-do], a[data-do]');
      if (fold?.dataset.fold) {
        void this._toggle(fold.dataset.fold, !fold.open);
      } else if (control && event.detail > 1) {
        // The second half of a double click could land on the next request's button.
        event.preventDefault();
      } else if (control && !control.matches('[type=submit]')) {
        void this._act(control, {});
      }
    });
    on('keydown', (event, target) => {
      // Inside a notebook's outputs, Enter does not submit a form by itself.
      if (event.key === 'Enter' && !event.isComposing && target instanceof HTMLInputElement) {
        event.preventDefault();
        target.form?.requestSubmit(target.form.querySelector<HTMLElement>('[type=submit]'));
      }
    });
    on('submit', (event, form) => {
      event.preventDefault();
      void this._act(event.submitter!, { values: valuesOf(form as HTMLFormElement) });
    });
    on('change', (_, target) => {
      if (target.dataset.do) {
        const picker = target as HTMLInputElement;
        void this._act(picker, { value: picker.type === 'checkbox' ? picker.checked : picker.value });
      }
    });
  }

  private async _toggle(key: string, open: boolean): Promise<void> {
    this._toggling.set(key, open);
    await this._call('view.toggle', { view: this._id, key, open });
    this._change(() => this._toggling.delete(key));
  }

  private async _act(control: HTMLElement, more: Fields): Promise<void> {
    // Python has typed what a control sends, and the host checks it again.
    const method = control.dataset.do as Name;
    const { session } = this._target;
    const params = { ...(session && { session }), ...JSON.parse(control.dataset.with!), ...more };
    const group = control.closest('.jp-acp-request') ?? control;
    if (!this._acting.has(group)) {
      this._acting.add(group);
      const slow = setTimeout(() => (group.ariaBusy = 'true'), UNNOTICED_MS);
      if (!(await this._call(method, params))) {
        undoChange(control);
      }
      clearTimeout(slow);
      group.ariaBusy = null;
      this._acting.delete(group);
    }
  }

  private async _call<N extends Name>(method: N, params: Params<N>): Promise<boolean> {
    try {
      const { actions, host } = this._around;
      const action: Action<N> | undefined = actions[method];
      await (action ? action(params, this.node) : host.call(method, params));
      this._say('');
      return true;
    } catch (error) {
      this._say(messageOf(error));
      return false;
    }
  }

  private _say(text: string, offline = false): void {
    this._failure.textContent = text;
    this.node.classList.toggle('jp-acp-offline', offline);
  }
}

export function addCodeButtons(parent: ParentNode, around: Surroundings, shown: Target): void {
  for (const block of parent.querySelectorAll<HTMLElement>('.jp-acp-code')) {
    const code = () => block.querySelector('code')?.textContent ?? '';
    const copy = button('Copy', async () => {
      try {
        await navigator.clipboard.writeText(code());
        copy.textContent = 'Copied';
      } catch {
        // Browsers keep the clipboard from pages served over plain HTTP.
        getSelection()?.selectAllChildren(block.querySelector('code')!);
        copy.textContent = 'Selected';
      }
      setTimeout(() => (copy.textContent = 'Copy'), 1500);
    });
    const tools = element('div', 'jp-acp-code-tools', copy);
    if (around.insertCell && block.matches('.jp-acp-python')) {
      tools.prepend(button('Insert as cell', () => around.insertCell!(code(), block, shown)));
    }
    block.append(tools);
  }
}

function valuesOf(form: HTMLFormElement): Fields {
  const values: Fields = {};
  for (const input of form.querySelectorAll('input')) {
    if ('switch' in input.dataset) {
      values[input.name] = input.checked;
    } else if (input.type === 'checkbox') {
      const chosen = (values[input.name] ??= []) as string[];
      chosen.push(...(input.checked ? [input.value] : []));
    } else if (input.type !== 'radio' || input.checked) {
      values[input.name] = input.value;
    }
  }
  return values;
}

/** A picker must not go on showing a value that the agent refused. */
function undoChange(control: HTMLElement): void {
  if (control instanceof HTMLSelectElement) {
    control.selectedIndex = [...control.options].findIndex(option => option.defaultSelected);
  } else if (control instanceof HTMLInputElement) {
    control.checked = control.defaultChecked;
  }
}
