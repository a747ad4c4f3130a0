/** What our buttons and commands do to a notebook's cells. */

import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import { type INotebookTracker, NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

import { button, element } from '../view/dom';

const PROMPT = /^\s*%%acp\b/;
const MARKDOWN = 'text/x-ipythongfm';

export function locate(tracker: INotebookTracker, node: Node): [NotebookPanel | null, number] {
  const panel = tracker.find(each => each.node.contains(node)) ?? tracker.currentWidget;
  const index = panel?.content.widgets.findIndex(cell => cell.node.contains(node)) ?? -1;
  return [panel, index < 0 ? (panel?.content.activeCellIndex ?? 0) : index];
}

/** Yjs would merge a change into the user's last one, were they half a second apart. */
export function beginUndoStep(model: object): void {
  (model as { undoManager?: { stopCapturing(): void } }).undoManager?.stopCapturing();
}

export function addCell(panel: NotebookPanel, index: number, source: string, type = 'code') {
  const { sharedModel } = panel.model!;
  const metadata = type === 'code' ? { trusted: true } : {};
  beginUndoStep(sharedModel);
  return sharedModel.insertCell(index, { cell_type: type, source, metadata });
}

export async function addCellBelow(panel: NotebookPanel, index: number, source: string) {
  addCell(panel, index + 1, source);
  panel.content.deselectAll();
  panel.content.activeCellIndex = index + 1;
  const cell = panel.content.widgets[index + 1];
  await cell.ready;
  return cell;
}

export function runCell(panel: NotebookPanel, index: number): Promise<boolean> {
  const { content, sessionContext } = panel;
  return NotebookActions.runCells(content, [content.widgets[index]], sessionContext);
}

export async function fixWithAgent(panel: NotebookPanel, index: number): Promise<void> {
  await addCellBelow(panel, index, '%%acp\nFind the cause of the error in @above and fix it.');
  await runCell(panel, index + 1);
}

/** Highlights prompt cells as Markdown, and offers to fix errors where an agent is in use. */
export function decorate(panel: NotebookPanel): void {
  const watch = (model: ICellModel) => {
    if (model.type === 'code') {
      highlight(panel, model);
      const offer = () => void offerFix(panel, model as ICodeCellModel);
      (model as ICodeCellModel).outputs.changed.connect(offer);
      offer();
    }
  };
  [...panel.model!.cells].forEach(watch);
  panel.model!.cells.changed.connect((_, change) => change.newValues.forEach(watch));
}

function highlight(panel: NotebookPanel, model: ICellModel): void {
  const update = () => {
    if (PROMPT.test(model.sharedModel.getSource())) {
      model.mimeType = MARKDOWN;
    } else if (model.mimeType === MARKDOWN) {
      model.mimeType = panel.content.codeMimetype;
    }
  };
  model.sharedModel.changed.connect((_, change) => change.sourceChange && update());
  // The notebook sets every cell's type again whenever it learns the kernel's language.
  model.mimeTypeChanged.connect(() => queueMicrotask(() => model.isDisposed || update()));
  update();
}

async function offerFix(panel: NotebookPanel, model: ICodeCellModel): Promise<void> {
  const { outputs } = model;
  const isOurs = (cell: ICellModel) => /^\s*%%?acp\b/m.test(cell.sharedModel.getSource());
  const failed = () => outputs.length > 0 && outputs.get(outputs.length - 1).type === 'error';
  if (!failed() || isOurs(model) || ![...panel.model!.cells].some(isOurs)) {
    return;
  }
  const cell = panel.content.widgets.find(each => each.model === model);
  await cell?.ready;
  if (cell && failed() && !cell.node.querySelector('.jp-acp-fix')) {
    const fix = () => void fixWithAgent(panel, panel.content.widgets.indexOf(cell));
    const offer = element('div', 'jp-acp jp-acp-fix', button('Fix with agent', fix));
    cell.node.append(offer);
    outputs.changed.connect(() => failed() || offer.remove());
  }
}
