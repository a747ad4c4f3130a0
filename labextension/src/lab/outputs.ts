/** Gives a finished turn's output its saved form when no kernel can: after a reload or a restart. */

import type { ICodeCellModel } from '@jupyterlab/cells';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { IMimeBundle } from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';

import type { Marker } from '../wire';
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

export function turnOutputs(model: INotebookModel | null): Shown[] {
  const found: Shown[] = [];
  for (const each of model?.cells ?? []) {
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
  private _saving = new Set<string>();

  constructor(
    private _context: DocumentRegistry.IContext<INotebookModel>,
    private _socket: Socket,
    private _overview: Overview
  ) {
    _overview.changed.connect(this._update, this);
    _context.disposed.connect(() => _overview.changed.disconnect(this._update, this));
    this._update();
  }

  saveStale(): void {
    for (const { marker } of turnOutputs(this._context.model)) {
      if (marker.version === null) {
        void this._save(marker);
      }
    }
  }

  private _update(): void {
    const outputs = turnOutputs(this._context.model);
    const shown = new Map(outputs.map(({ marker }) => [keyOf(marker), marker]));
    for (const session of this._overview.sessions) {
      for (const turn of session.turns) {
        const marker = shown.get(keyOf({ session: session.id, turn: turn.turn }));
        if (marker && turn.version !== null && turn.version !== marker.version) {
          void this._save(marker);
        }
      }
    }
  }

  private async _save(marker: Marker): Promise<void> {
    const key = keyOf(marker);
    if (this._saving.has(key)) {
      return;
    }
    const outdated = () =>
      turnOutputs(this._context.model).filter(
        each => keyOf(each.marker) === key && each.marker.version === marker.version
      );
    this._saving.add(key);
    await new Promise(resolve => setTimeout(resolve, KERNEL_FIRST_MS));
    this._saving.delete(key);
    for (const { marker: old } of outdated()) {
      const { bundle, version } = await this._socket
        .call('turn.saved', targetOf(old, this._context.path))
        .catch(() => ({ bundle: {}, version: null })); // It stays as it was saved.
      const now = outdated().find(each => each.marker.prompt === old.prompt);
      if (now && version !== null && version !== old.version) {
        now.cell.outputs.set(now.index, display({ ...(bundle as IMimeBundle), [MIME]: { ...old, version } }));
      }
    }
  }
}

export function keyOf({ session, turn }: { session: string; turn: number }): string {
  return `${session}/${turn}`;
}

export function display(data: IMimeBundle) {
  return { output_type: 'display_data', data, metadata: {} };
}
