/** How a text file and a notebook take a change that was made on disk. */

import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type * as nbformat from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';
import { JSONExt, type PartialJSONValue, UUID } from '@lumino/coreutils';

import { beginUndoStep } from './cells';
import { editsFor } from './merging';
import type { Format } from './refresher';

type Cell = nbformat.ICell & { id: string };
type Notebook = { cells: Cell[]; metadata: nbformat.INotebookMetadata };
type SharedNotebook = INotebookModel['sharedModel'];
type SharedCell = SharedNotebook['cells'][number];
type SharedText = DocumentRegistry.ICodeModel['sharedModel'] | SharedCell;

export function textFormat(context: DocumentRegistry.CodeContext): Format<string> {
  const { model } = context;
  return {
    options: { type: 'file', format: 'text' },
    read: () => model.toString(),
    merge(base, { content }) {
      // As in JupyterLab's own loading: the editor has \n, and a save puts the ending back.
      const ending = ['\r\n', '\r'].find(each => content.includes(each)) ?? null;
      const written: string = ending ? content.replaceAll(ending, '\n') : content;
      Object.assign(context, { _lineEnding: ending });
      mergeText(model.sharedModel, base, written);
      model.dirty = model.toString() !== written;
      return written;
    }
  };
}

/** `active` gives the id of the cell that has the cursor. */
export function notebookFormat(
  model: INotebookModel,
  active: () => string | undefined
): Format<Notebook> {
  const shared = model.sharedModel;
  const read = () => ({
    cells: shared.cells.map(cell => cell.toJSON() as Cell),
    metadata: shared.getMetadata()
  });
  return {
    options: { type: 'notebook' },
    read,
    merge(base, { content }) {
      const { dirty } = model;
      const written = { metadata: content.metadata, cells: identify(content.cells, base.cells) };
      beginUndoStep(shared);
      mergeCells(shared, base.cells, written.cells, active());
      if (same(shared.getMetadata(), base.metadata)) {
        shared.setMetadata(written.metadata);
      }
      beginUndoStep(shared);
      model.dirty = dirty;
      return dirty ? written : read();
    }
  };
}

function mergeText(text: SharedText, base: string, written: string): void {
  const edits = editsFor(base, written, text.getSource());
  if (edits.length) {
    beginUndoStep(text);
    text.transact(() => edits.forEach(each => text.updateSource(each.from, each.to, each.insert)));
    beginUndoStep(text);
  }
}

/** A file may have no ids, or new ones. Then a cell is known by its source, or else its place. */
function identify(cells: Cell[], base: Cell[]): Cell[] {
  const free = new Set(base);
  const found: (Cell | undefined)[] = [];
  const likenesses: ((old: Cell, index: number) => boolean)[] = [
    (old, index) => old.id === cells[index].id,
    (old, index) => sourceOf(old) === sourceOf(cells[index]),
    (old, index) => old === base[index]
  ];
  for (const isLike of likenesses) {
    for (const index of cells.keys()) {
      found[index] ??= base.find(old => free.has(old) && isLike(old, index));
      free.delete(found[index]!);
    }
  }
  return cells.map((cell, index) => ({ ...cell, id: found[index]?.id ?? cell.id ?? UUID.uuid4() }));
}

function mergeCells(shared: SharedNotebook, base: Cell[], written: Cell[], active?: string): void {
  const place = (id: string) => shared.cells.findIndex(cell => cell.id === id);
  const [before, order] = [new Map(base.map(cell => [cell.id, cell])), [] as string[]];
  for (const cell of written) {
    const [old, index] = [before.get(cell.id), place(cell.id)];
    before.delete(cell.id);
    if (index < 0 && old && sourceOf(old) === sourceOf(cell)) {
      continue; // The user has deleted it.
    } else if (index < 0) {
      shared.insertCell(order.length ? place(order.at(-1)!) + 1 : 0, cell);
    } else if (old) {
      mergeCell(shared, index, old, cell);
    }
    order.push(cell.id);
  }
  for (const [id, old] of before) {
    if (shared.cells[place(id)]?.getSource() === sourceOf(old)) {
      shared.deleteCell(place(id));
    }
  }
  // What only the page has stays under the cell that is above it now.
  shared.cells.forEach(({ id }, index) => {
    if (!order.includes(id)) {
      order.splice(order.indexOf(shared.cells[index - 1]?.id) + 1, 0, id);
    }
  });
  order.forEach((id, index) => {
    for (let from; (from = place(id)) > index; ) {
      // A cell that moves gets a new editor, so the others go around the one with the cursor.
      shared.moveCell(...((id === active ? [index, from] : [from, index]) as [number, number]));
    }
  });
}

/** Apart from the source, a part that the user has changed stays as the user has it. */
function mergeCell(shared: SharedNotebook, index: number, old: Cell, written: Cell): void {
  const cell = shared.cells[index];
  mergeText(cell, sourceOf(old), sourceOf(written));
  const live = cell.toJSON();
  const takes = (part: string) => same(live[part], old[part]) && !same(live[part], written[part]);
  if (takes('cell_type')) {
    shared.insertCell(index, { ...written, source: cell.getSource() });
    return shared.deleteCell(index + 1);
  }
  // Trust goes with the outputs: those of the file have only what the server gives them.
  const { trusted = false } = (takes('outputs') ? written : live).metadata;
  const { metadata } = takes('metadata') ? written : live;
  if (cell.cell_type !== 'code') {
    cell.setMetadata(metadata);
    if ('setAttachments' in cell && takes('attachments')) {
      cell.setAttachments(written.attachments as nbformat.IAttachments | undefined);
    }
  } else if ('setOutputs' in cell) {
    cell.setMetadata({ ...metadata, trusted });
    if (takes('outputs')) {
      cell.setOutputs((written.outputs ?? []) as nbformat.IOutput[]);
    }
    if (takes('execution_count')) {
      cell.execution_count = (written.execution_count ?? null) as nbformat.ExecutionCount;
    }
  }
}

function sourceOf(cell: Cell): string {
  return [cell.source].flat().join('');
}

function same(one?: PartialJSONValue, other?: PartialJSONValue): boolean {
  return JSONExt.deepEqual(one ?? null, other ?? null);
}
