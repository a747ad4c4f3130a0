/** A prompt box that completes slash commands and `@` names. */

import { button, element, messageOf } from './dom';
import type { Host } from './host';

export class Composer {
  readonly node = element('div', 'jp-acp jp-acp-composer');
  private _box = element('textarea');
  private _list = element('ul', 'jp-acp-suggestions');
  private _failure = element('div', 'jp-acp-failure');
  private _send = button('Send', () => void this._submit(), 'jp-acp-primary');
  private _words: string[] = [];
  private _chosen = 0;

  constructor(private _host: Host) {
    Object.assign(this._box, {
      rows: 2,
      ariaLabel: 'Prompt',
      ariaAutoComplete: 'list',
      placeholder: 'Ask the agent. @ attaches, / lists commands, Shift+Enter adds a line.'
    });
    Object.assign(this._list, { role: 'listbox', ariaLabel: 'Suggestions', hidden: true });
    this._list.id = `jp-acp-${Math.random().toString(36).slice(2)}`;
    this._box.setAttribute('aria-controls', this._list.id);
    this._failure.role = 'alert';
    this.node.dataset.lmSuppressShortcuts = 'true';
    this.node.append(this._list, element('div', '', this._box, this._send), this._failure);
    this._box.addEventListener('input', () => void this._suggest());
    this._box.addEventListener('keydown', event => this._onKey(event));
    this._box.addEventListener('blur', () => this._show([]));
  }

  private get _word(): string {
    return /\S*$/.exec(this._box.value.slice(0, this._box.selectionStart))![0];
  }

  private _onKey(event: KeyboardEvent): void {
    const open = this._words.length > 0;
    const step = { ArrowDown: 1, ArrowUp: this._words.length - 1 }[event.key];
    if (event.isComposing) {
      return;
    } else if (open && step !== undefined) {
      this._show(this._words, (this._chosen + step) % this._words.length);
    } else if (open && (event.key === 'Tab' || event.key === 'Enter')) {
      this._accept(this._words[this._chosen]);
    } else if (open && event.key === 'Escape') {
      this._show([]);
    } else if (event.key === 'Enter' && !event.shiftKey) {
      void this._submit();
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  private async _suggest(): Promise<void> {
    const word = this._word;
    const first = this._box.value.startsWith(word);
    const words = /^[@/]/.test(word)
      ? await this._host.call('widget.complete', { word, first }).catch((): string[] => [])
      : [];
    if (word === this._word) {
      this._show(words.includes(word) ? [] : words);
    }
  }

  private _show(words: string[], chosen = 0): void {
    [this._words, this._chosen] = [words, chosen];
    const items = words.map((word, index) => {
      const item = element('li', '', word);
      const ariaSelected = String(index === chosen);
      Object.assign(item, { role: 'option', id: `${this._list.id}-${index}`, ariaSelected });
      item.addEventListener('mousedown', event => {
        event.preventDefault();
        this._accept(word);
      });
      return item;
    });
    this._list.replaceChildren(...items);
    this._list.hidden = !words.length;
    this._box.setAttribute('aria-activedescendant', items[chosen]?.id ?? '');
    items[chosen]?.scrollIntoView({ block: 'nearest' });
  }

  private _accept(word: string): void {
    const end = this._box.selectionStart;
    const text = /[/:]$/.test(word) ? word : `${word} `;
    this._box.setRangeText(text, end - this._word.length, end, 'end');
    this._show([]);
    void this._suggest();
  }

  /** The text stays in the box until the kernel has taken it, so an error loses nothing. */
  private async _submit(): Promise<void> {
    const text = this._box.value;
    if (!text.trim() || this._send.disabled) {
      return;
    }
    this._send.disabled = true;
    try {
      await this._host.call('widget.submit', { text });
      this._box.value = this._box.value.replace(text, '');
      this._failure.textContent = '';
    } catch (error) {
      this._failure.textContent = messageOf(error);
    }
    this._send.disabled = false;
  }
}
