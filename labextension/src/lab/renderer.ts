/** Shows a turn's output: live from the server where it can, and else as it was saved. */

import type { IRenderMime } from '@jupyterlab/rendermime';
import { Widget } from '@lumino/widgets';

import { element, whenSeen } from '../view/dom';
import { addCodeButtons, type Surroundings, View } from '../view/view';
import type { Marker } from '../wire';

export const MIME = 'application/vnd.jupyter-acp.turn+json';

/** What to ask the host for. An output in a copy of its notebook is refused. */
export function targetOf(marker: Marker, path: string | null) {
  const { session, turn, prompt, reused } = marker;
  return { session, turn, prompt, reused, shown_in: path };
}

export class TurnRenderer extends Widget implements IRenderMime.IRenderer {
  private _key = '';
  private _live = false;
  private _watching = false;
  private _lifetime = new AbortController();

  constructor(
    private _options: IRenderMime.IRendererOptions,
    private _around: Surroundings
  ) {
    super();
    this.addClass('jp-acp-output-host');
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const marker = model.data[MIME] as Marker;
    const key = `${marker.session}/${marker.turn}`;
    if (key === this._key && this._watching) {
      return this._live || this.node.firstChild ? undefined : this._showSaved(model);
    }
    this._lifetime.abort();
    const { signal } = (this._lifetime = new AbortController());
    [this._key, this._live, this._watching] = [key, false, false];
    if (marker.version === null) {
      // Shown only if the host is slow to answer, so that a new turn does not flash.
      setTimeout(() => signal.aborted || this.node.firstChild || this._showSaved(model), 1000);
      this._goLive(marker, model, signal);
    } else {
      this._showSaved(model);
      whenSeen(this.node, () => this._goLive(marker, model, signal), signal);
    }
  }

  dispose(): void {
    this._lifetime.abort();
    super.dispose();
  }

  private _goLive(marker: Marker, model: IRenderMime.IMimeModel, signal: AbortSignal): void {
    const path = (this._options.resolver as { path?: string } | null)?.path ?? null;
    const view = new View(targetOf(marker, path), this._around, signal);
    this._watching = true;
    view.ready.then(
      () => {
        this._live = true;
        this.node.replaceChildren(view.node);
      },
      () => {
        this._watching = false;
        this._showSaved(model);
      }
    );
  }

  private _showSaved(model: IRenderMime.IMimeModel): void {
    const saved = element('div', model.trusted ? '' : 'jp-RenderedHTMLCommon');
    const html = model.data['text/html'];
    if (typeof html !== 'string') {
      saved.textContent = String(model.data['text/plain'] ?? '');
    } else {
      saved.innerHTML = model.trusted ? html : this._options.sanitizer.sanitize(html);
      addCodeButtons(saved, this._around, targetOf(model.data[MIME] as Marker, null));
      for (const formula of saved.querySelectorAll<HTMLElement>('.mathjax_process')) {
        whenSeen(formula, () => this._around.typeset?.(formula), this._lifetime.signal);
      }
    }
    this.node.replaceChildren(saved);
  }
}
