/** Getting to a session: its transcript, its notebook, or a request that waits out of sight. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import { MainAreaWidget, Notification } from '@jupyterlab/apputils';
import { NotebookPanel } from '@jupyterlab/notebook';
import { Widget } from '@lumino/widgets';

import { uncovered } from '../view/dom';
import { type Surroundings, View } from '../view/view';
import type { SessionSummary, Waiting } from '../wire';
import { agentIcon } from './icon';
import { turnOutputs } from './outputs';
import type { Overview } from './overview';

const CHECK_MS = 1000;

export class Navigation {
  private _transcripts = new Map<string, Widget>();
  /** By request: its notification, or null while it has been waiting for less than one check. */
  private _notified = new Map<string, string | null>();

  constructor(
    private _app: JupyterFrontEnd,
    private _overview: Overview,
    private _around: Surroundings
  ) {
    setInterval(() => this._notify(), CHECK_MS);
  }

  openTranscript(session: string, name: string): void {
    let widget = this._transcripts.get(session);
    if (!widget || widget.isDisposed) {
      const [content, lifetime] = [new Widget(), new AbortController()];
      content.addClass('jp-acp-transcript');
      content.node.append(new View({ session, turns: 'all' }, this._around, lifetime.signal).node);
      widget = new MainAreaWidget({ content });
      widget.id = `jp-acp-transcript-${session}`;
      Object.assign(widget.title, { label: name, icon: agentIcon, closable: true });
      widget.disposed.connect(() => lifetime.abort());
      this._transcripts.set(session, widget);
      // Notebook 7 has room for one document only.
      this._app.shell.add(widget, this._app.name === 'Jupyter Notebook' ? 'right' : 'main');
    }
    this._app.shell.activateById(widget.id);
  }

  openNotebook(path: string): Promise<unknown> {
    return this._app.commands.execute('docmanager:open', { path });
  }

  private async _reveal(session: SessionSummary, waiting: Waiting): Promise<void> {
    const inCell = session.turns.some(each => each.turn === waiting.turn && each.client);
    const panel = inCell && session.path ? await this.openNotebook(session.path) : null;
    if (panel instanceof NotebookPanel) {
      await panel.revealed;
      const shown = turnOutputs(panel.model).find(
        ({ marker }) => marker.session === session.id && marker.turn === waiting.turn
      );
      const cell = panel.content.widgets.find(each => each.model === shown?.cell);
      if (cell) {
        await panel.content.scrollToCell(cell, 'end');
        cardsOf(waiting)[0]?.scrollIntoView({ block: 'center' });
        return cardsOf(waiting)[0]?.focus();
      }
    }
    this.openTranscript(session.id, session.name);
  }

  private _notify(): void {
    const before = this._notified;
    this._notified = new Map();
    for (const session of this._overview.sessions) {
      for (const waiting of session.waiting) {
        if (!cardsOf(waiting).some(card => uncovered(card.querySelector('.jp-acp-option')!))) {
          const due = before.get(waiting.request) === null;
          const id = due ? this._raise(session, waiting) : before.get(waiting.request);
          this._notified.set(waiting.request, id ?? null);
        }
      }
    }
    before.forEach((id, request) => id && !this._notified.has(request) && Notification.dismiss(id));
  }

  private _raise(session: SessionSummary, waiting: Waiting): string {
    const show = { label: 'Show', callback: () => void this._reveal(session, waiting) };
    const place = session.path?.endsWith('.ipynb') ? ` in ${session.path}` : '';
    const text = `${session.name} is waiting for your answer${place}.`;
    return Notification.warning(text, { autoClose: false, actions: [show] });
  }
}

function cardsOf({ request }: Waiting): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>('.jp-acp-request')].filter(card =>
    card.querySelector(`[data-with*="${request}"]`)
  );
}
