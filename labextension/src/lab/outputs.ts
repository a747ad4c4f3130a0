/**
 * Keeps a notebook's outputs true when no kernel can: after a reload or a restart, it puts a
 * running turn back under its cell, and gives a finished one its saved form.
 */

import type { ICodeCellModel } from '@jupyterlab/cells';
import type { IMimeBundle } from '@jupyterlab/nbformat';
import type { NotebookPanel } from '@jupyterlab/notebook';

import type { Marker, SessionSummary, TurnSummary } from '../wire';
import type { Overview } from './overview';
import { MIME, targetOf } from './renderer';
import type { Socket } from './socket';

/** A kernel that is still there saves the turn itself, within this time. */
const KERNEL_FIRST_MS = 400;

export interface Shown {
  cell: ICodeCellModel;
  index: number;
  marker: Marker;
}

export function turnOutputs(panel: NotebookPanel): Shown[] {
  const found: Shown[] = [];
  for (const each of panel.model?.cells ?? []) {
    const cell = each as ICodeCellModel;
    for (let index = 0; index < (cell.outputs?.length ?? 0); index++) {
      const marker = cell.outputs.get(index).data[MIME] as Marker | undefined;
      if (marker) {
        found.push({ cell, index, marker });
      }
    }
  }
  return found;
}

export class OutputKeeper {
  /** Turns that have been in this notebook. If one is gone, the user cleared it. */
  private _seen = new Set<string>();
  private _saving = new Set<string>();

  constructor(
    private _panel: NotebookPanel,
    private _socket: Socket,
    private _overview: Overview
  ) {
    _overview.changed.connect(this._update, this);
    _socket.connected.connect(this._saveStale, this);
    _panel.disposed.connect(() => {
      _overview.changed.disconnect(this._update, this);
      _socket.connected.disconnect(this._saveStale, this);
    });
    this._update();
    this._saveStale();
  }

  private _saveStale(): void {
    for (const { marker } of turnOutputs(this._panel)) {
      if (marker.version === null) {
        void this._save(marker);
      }
    }
  }

  private _update(): void {
    const shown = new Map(turnOutputs(this._panel).map(({ marker }) => [keyOf(marker), marker]));
    for (const session of this._overview.sessions) {
      for (const turn of session.turns) {
        const key = keyOf({ session: session.id, turn: turn.turn });
        const marker = shown.get(key) ?? (this._seen.has(key) ? null : this._restore(session, turn));
        if (marker) {
          this._seen.add(key);
        }
        if (marker && turn.version !== null && turn.version !== marker.version) {
          void this._save(marker);
        }
      }
    }
  }

  private _restore(session: SessionSummary, turn: TurnSummary): Marker | null {
    const { context, sessionContext, model } = this._panel;
    const { id, client, run, source } = turn.cell;
    const savedAt = Date.parse(context.contentsModel?.last_modified ?? '') / 1000;
    const sameCell = session.turns.filter(each => each.cell.id === id);
    if (
      !model ||
      !id ||
      session.path !== context.path ||
      client === sessionContext.session?.kernel?.clientId ||
      (turn.ended_at !== null && turn.ended_at < savedAt) ||
      sameCell.some(each => each.turn > turn.turn && each.cell.run !== run)
    ) {
      return null;
    }
    const find = () => [...model.cells].find(cell => cell.id === id) as ICodeCellModel | undefined;
    if (!find() && turn.version === null) {
      model.sharedModel.addCell({ cell_type: 'code', id, source, metadata: { trusted: true } });
    }
    const outputs = find()?.outputs;
    if (!outputs) {
      return null;
    }
    const thisRun = sameCell.filter(each => each.cell.run === run).map(each => each.turn);
    const stale = turnOutputs(this._panel).some(
      ({ cell, marker }) =>
        cell.id === id && marker.session === session.id && !thisRun.includes(marker.turn)
    );
    if (stale) {
      outputs.clear();
    }
    const place = { session: session.id, turn: turn.turn };
    // A reload loses an unsaved edit of the cell, and then the turn says what was really sent.
    const prompt = find()!.sharedModel.getSource() !== source;
    const marker = { ...place, version: null, prompt, reused: false };
    const text = 'This turn was still running when the notebook was saved.';
    outputs.add(display({ 'text/plain': text, [MIME]: marker }));
    return marker;
  }

  private async _save(marker: Marker): Promise<void> {
    const key = keyOf(marker);
    if (this._saving.has(key)) {
      return;
    }
    const outdated = () =>
      turnOutputs(this._panel).filter(
        each => keyOf(each.marker) === key && each.marker.version === marker.version
      );
    this._saving.add(key);
    await new Promise(resolve => setTimeout(resolve, KERNEL_FIRST_MS));
    this._saving.delete(key);
    for (const { marker: old } of outdated()) {
      const { bundle, version } = await this._socket
        .call('turn.saved', targetOf(old, this._panel.context.path))
        .catch(() => ({ bundle: {}, version: null })); // It stays as it was saved.
      const now = outdated().find(each => each.marker.prompt === old.prompt);
      if (now && version !== null && version !== old.version) {
        now.cell.outputs.set(now.index, display({ ...(bundle as IMimeBundle), [MIME]: { ...old, version } }));
      }
    }
  }
}

function keyOf({ session, turn }: { session: string; turn: number }): string {
  return `${session}/${turn}`;
}

function display(data: IMimeBundle) {
  return { output_type: 'display_data', data, metadata: {} };
}
