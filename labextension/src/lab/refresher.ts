/** Brings a file that was written for the agent into its open document, as an edit. */

import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Contents } from '@jupyterlab/services';

/** How to read and to change one kind of document. */
export interface Format<Content> {
  options: Contents.IFetchOptions;
  read(): Content;
  /** Apply what differs between `base` and the file. Returns the file's content, as `read` would. */
  merge(base: Content, file: Contents.IModel): Content;
}

/** JupyterLab's only public way to accept a file's new state is to replace the whole document. */
interface PrivateContext {
  _updateContentsModel(file: Contents.IModel): void;
}

export class Refresher<Content> {
  /** What the file held when the document was last loaded, saved or refreshed. */
  private _base!: Content;
  private _queue: Promise<unknown>;

  constructor(
    private _context: DocumentRegistry.Context,
    private _format: Format<Content>,
    private _contents: Contents.IManager
  ) {
    this._queue = _context.ready.then(() => this._followBase());
  }

  /** If the file cannot be read, the document stays as it is, and JupyterLab warns at a save. */
  refresh(): void {
    this._queue = this._queue
      .then(() => this._refresh())
      .catch(error => console.warn('jupyter-acp:', error));
  }

  private _followBase(): void {
    const { model, fileChanged, saveState } = this._context;
    const takeIfClean = () => model.dirty || (this._base = this._format.read());
    this._base = this._format.read();
    model.stateChanged.connect((_, { name }) => name === 'dirty' && takeIfClean());
    fileChanged.connect(takeIfClean);
    // Keys typed during a save leave the document dirty. Save As leaves this file as it was.
    let [sent, before] = [this._base, this._stamp()];
    saveState.connect((_, state) => {
      if (state === 'started') {
        [sent, before] = [this._format.read(), this._stamp()];
      } else if (state === 'completed' && model.dirty && this._stamp() !== before) {
        this._base = sent;
      }
    });
  }

  private async _refresh(): Promise<void> {
    const [context, before] = [this._context, this._stamp()];
    if (context.isDisposed || context.model.collaborative) {
      return; // The server keeps a shared document in step with its file.
    }
    const options = { ...this._format.options, content: true, hash: true };
    const file = await this._contents.get(context.path, options);
    if (context.isDisposed || this._stamp() !== before) {
      return this._refresh(); // It was saved meanwhile, so what came may be out of date.
    }
    const base = this._format.merge(this._base, file);
    (context as unknown as PrivateContext)._updateContentsModel(file);
    this._base = base;
  }

  private _stamp(): string | undefined {
    const file = this._context.contentsModel;
    return file?.hash ?? file?.last_modified;
  }
}
