/**
 * Puts back the prompt cells and turns that a reload took, because they were never saved. For
 * that, it tells the host where the notebook's cells stand, and which turns the user has removed.
 */

import type { ICodeCellModel } from '@jupyterlab/cells';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { INotebookModel } from '@jupyterlab/notebook';

import type { Params } from '../view/host';
import type { UnsavedRun } from '../wire';
import { display, keyOf, OutputKeeper, turnOutputs } from './outputs';
import type { Overview } from './overview';
import { MIME } from './renderer';
import type { Socket } from './socket';

const REPORT_MS = 50;
const RUNNING = 'This turn was still running when the notebook was saved.';

export class Restorer {
  /** Turns that have been in this notebook, and whether each had ended. */
  private _seen = new Map<string, boolean>();
  /** Turns from elsewhere that the host has been asked about. */
  private _asked = new Set<string>();
  private _reported = '';
  private _timer: number | null = null;
  private _keeper: OutputKeeper;

  constructor(
    private _context: DocumentRegistry.IContext<INotebookModel>,
    private _socket: Socket,
    private _overview: Overview
  ) {
    this._keeper = new OutputKeeper(_context, _socket, _overview);
    _socket.connected.connect(this._begin, this);
    _overview.changed.connect(this._onTurns, this);
    _context.model.contentChanged.connect(this._reportSoon, this);
    _context.pathChanged.connect(this._report, this);
    _context.saveState.connect(this._report, this);
    _context.disposed.connect(this._close, this);
    this._begin();
  }

  private get _client(): string | undefined {
    return this._context.sessionContext.session?.kernel?.clientId;
  }

  private _begin(): void {
    this._reported = '';
    void this._restore();
  }

  /** Whoever closes a notebook has saved it, or has chosen to discard the changes. */
  private _close(): void {
    this._socket.connected.disconnect(this._begin, this);
    this._overview.changed.disconnect(this._onTurns, this);
    const ended = [...this._seen].flatMap(([key, hasEnded]) => (hasEnded ? key : []));
    this._send({ cells: [], shown: [], removed: ended, closed: true });
  }

  private _onTurns(): void {
    const count = this._asked.size;
    for (const { id, path, turns } of this._overview.sessions) {
      for (const { turn, client } of path === this._context.path ? turns : []) {
        if (client && client !== this._client) {
          this._asked.add(keyOf({ session: id, turn }));
        }
      }
    }
    if (this._asked.size > count) {
      void this._restore();
    }
  }

  private _reportSoon(): void {
    this._timer ??= window.setTimeout(() => {
      this._timer = null;
      this._report();
    }, REPORT_MS);
  }

  private _report(): void {
    const { model, isDisposed } = this._context;
    if (!isDisposed) {
      const markers = turnOutputs(model).map(each => each.marker);
      markers.forEach(marker => this._seen.set(keyOf(marker), marker.version !== null));
      const shown = new Set(markers.map(keyOf));
      const removed = [...this._seen.keys()].filter(key => !shown.has(key));
      this._send({ cells: model.sharedModel.cells.map(cell => cell.id), shown: [...shown], removed });
    }
  }

  private _send(report: Omit<Params<'page.outline'>, 'path'>): void {
    const outline = { path: this._context.path, ...report };
    if (this._reported !== (this._reported = JSON.stringify(outline))) {
      this._socket.call('page.outline', outline).catch(() => null); // Sent on connecting.
    }
  }

  private async _restore(): Promise<void> {
    const { path, contentsModel } = this._context;
    const saved_at = Date.parse(contentsModel?.last_modified ?? '') / 1000 || 0;
    this._report();
    const runs = await this._socket.call('page.unsaved', { path, saved_at }).catch(() => []);
    if (!this._context.isDisposed) {
      this._report();
      runs.filter(run => run.client !== this._client).forEach(run => this._put(run));
      this._report();
      this._keeper.saveStale();
    }
  }

  private _put(run: UnsavedRun): void {
    const { model } = this._context;
    const missing = run.unsaved.filter(marker => !this._seen.has(keyOf(marker)));
    const cell = missing.length ? this._cellFor(run) : null;
    if (!cell?.outputs) {
      return;
    }
    const shown = turnOutputs(model).filter(each => each.cell === cell);
    if (!shown.some(({ marker }) => run.turns.includes(keyOf(marker)))) {
      cell.clearExecution();
      cell.trusted = true;
    }
    // A reload loses an unsaved edit of the cell, and then the turn says what was really sent.
    const prompt = cell.sharedModel.getSource() !== run.source;
    for (const marker of missing) {
      cell.outputs.add(display({ 'text/plain': RUNNING, [MIME]: { ...marker, prompt } }));
    }
  }

  private _cellFor({ id, source, above }: UnsavedRun): ICodeCellModel {
    const { cells, sharedModel, nbformatMinor } = this._context.model;
    const place = (wanted: string) => sharedModel.cells.findIndex(cell => cell.id === wanted);
    // Before format 4.5, cells get new ids at each opening.
    const keepsIds = nbformatMinor >= 5;
    let index = place(id);
    if (index < 0 && !keepsIds) {
      const alike = sharedModel.cells.flatMap((cell, at) => (cell.getSource() === source ? at : []));
      index = alike.findLast(at => at <= above.length) ?? alike[0] ?? -1;
    }
    if (index < 0) {
      const anchor = above.find(each => place(each) >= 0);
      index = anchor ? place(anchor) + 1 : 0;
      index = keepsIds ? index : Math.min(above.length, cells.length);
      sharedModel.insertCell(index, { cell_type: 'code', id, source, metadata: { trusted: true } });
    }
    return cells.get(index) as ICodeCellModel;
  }
}
