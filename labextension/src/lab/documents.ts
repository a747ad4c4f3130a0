/** Tells the host what this page has open, and does what agents' tools ask of those documents. */

import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';
import type { IOutput } from '@jupyterlab/nbformat';
import { NotebookPanel } from '@jupyterlab/notebook';
import type { Contents } from '@jupyterlab/services';

import type { Params } from '../view/host';
import type { NotebookCell, Output } from '../wire';
import { addCell, beginUndoStep } from './cells';
import { notebookFormat, textFormat } from './formats';
import { type Format, Refresher } from './refresher';
import type { Handlers, Socket } from './socket';

/** Enough of each output for the host, which shortens it further. */
const OUTPUT_CHARACTERS = 50_000;

export class Documents {
  private _open = new Set<IDocumentWidget>();
  /** By context, which the views of one document share. */
  private _refreshers = new Map<DocumentRegistry.Context, Refresher<unknown>>();

  constructor(
    private _socket: Socket,
    private _contents: Contents.IManager
  ) {
    _socket.connected.connect(() => this._announce());
    const handlers: Handlers = {
      'document.unsaved': ({ path }) => {
        const model = this._find(path).context.model;
        return model.dirty ? model.toString() : null;
      },
      'document.reload': ({ path }) =>
        this._refreshers.forEach((each, context) => context.path === path && each.refresh()),
      'notebook.read': at => this._read(at),
      'notebook.insert': insertion => this._insert(insertion),
      'notebook.edit': at => {
        const { sharedModel } = this._cell(at);
        if (sharedModel.getSource() !== at.old) {
          throw new Error('The user has changed that cell meanwhile. Read it again.');
        }
        beginUndoStep(sharedModel);
        sharedModel.updateSource(0, at.old.length, at.source);
      },
      'notebook.outputs': at => {
        const cell = this._cell(at) as ICodeCellModel;
        cell.clearExecution();
        cell.trusted = true;
        at.outputs.forEach(output => cell.outputs.add(output as IOutput));
      }
    };
    Object.assign(_socket.handlers, handlers);
  }

  add(widget: IDocumentWidget): void {
    const announce = () => this._announce();
    this._open.add(widget);
    widget.context.pathChanged.connect(announce);
    widget.context.sessionContext.kernelChanged.connect(announce);
    widget.disposed.connect(() => this._open.delete(widget) && announce());
    announce();
    const { context } = widget;
    if (!this._refreshers.has(context)) {
      this._refreshers.set(context, new Refresher(context, this._format(widget), this._contents));
      context.disposed.connect(() => this._refreshers.delete(context));
    }
  }

  private _format(widget: IDocumentWidget): Format<unknown> {
    if (!(widget instanceof NotebookPanel)) {
      return textFormat(widget.context as DocumentRegistry.CodeContext);
    }
    const { context } = widget;
    return notebookFormat(context.model, () => {
      const views = [...this._open].filter(each => each.context === context) as NotebookPanel[];
      const front = views.find(each => each.node.contains(document.activeElement)) ?? views[0];
      return front?.content.activeCell?.model.id;
    });
  }

  /** A kernel picks how to show a turn by whether its caller's id has been announced. */
  private _announce(): void {
    const contexts = [...this._open].map(widget => widget.context);
    const clients = contexts.flatMap(each => each.sessionContext.session?.kernel?.clientId ?? []);
    const documents = contexts.map(each => each.path);
    this._socket.call('page.announce', { clients, documents }).catch(() => null); // Sent on connecting.
  }

  private _find(path: string): IDocumentWidget {
    const found = [...this._open].filter(widget => widget.context.path === path);
    if (!found.length) {
      throw new Error(`${path} has just been closed.`);
    }
    return found.find(widget => widget.context.model.dirty) ?? found[0];
  }

  private _notebook(path: string): [NotebookPanel, ICellModel[]] {
    const panel = [...this._open].find(
      (widget): widget is NotebookPanel =>
        widget instanceof NotebookPanel && widget.context.path === path
    );
    if (!panel?.model) {
      throw new Error(`${path} is not open as a notebook.`);
    }
    return [panel, [...panel.model.cells]];
  }

  private _cell({ path, id }: { path: string; id?: string | null }): ICellModel {
    const cell = this._notebook(path)[1].find(each => each.id === id);
    if (!cell) {
      throw new Error(`There is no cell ${id}. read_notebook gives the ids.`);
    }
    return cell;
  }

  private _read(at: Params<'notebook.read'>): NotebookCell[] {
    let cells = typeof at.id === 'string' ? [this._cell(at)] : this._notebook(at.path)[1];
    if (at.above) {
      const index = cells.findIndex(cell => cell.id === at.above);
      cells = index > 0 ? [cells[index - 1]] : [];
    }
    return cells.map(cell => {
      const { cell_type, source, execution_count, outputs = [] } = cell.toJSON();
      const count = typeof execution_count === 'number' ? execution_count : null;
      const texts = (outputs as IOutput[]).map(asText);
      return { id: cell.id, cell_type, source, execution_count: count, outputs: texts };
    });
  }

  private _insert({ path, source, type, after, below }: Params<'notebook.insert'>): string {
    const [panel, cells] = this._notebook(path);
    const anchors = after ? [this._cell({ path, id: after }).id] : below;
    const places = anchors.map(id => cells.findIndex(cell => cell.id === id));
    const index = places.find(place => place >= 0) ?? cells.length - 1;
    return addCell(panel, index + 1, source, type).id;
  }
}

function asText(output: IOutput): Output {
  if (output.output_type === 'error') {
    return output as Output;
  }
  const text = output.text ?? (output.data as Record<string, unknown>)?.['text/plain'] ?? '';
  return { output_type: 'stream', text: [text].flat().join('').slice(0, OUTPUT_CHARACTERS) };
}
