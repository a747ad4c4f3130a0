/** The anywidget module: the same view, reached through the kernel. */

import { Composer } from './view/composer';
import type { Follower, Frame, Host, Params } from './view/host';
import { View } from './view/view';

type Message = { id?: string; result?: unknown; error?: string; view?: string; frame?: Frame };

interface Model {
  get(name: string): unknown;
  send(message: unknown): void;
  on(event: 'msg:custom', listener: (message: Message) => void): void;
  off(event: 'msg:custom', listener: (message: Message) => void): void;
}

class CommHost implements Host {
  private _replies = new Map<string, (message: Message) => void>();
  private _followers = new Map<unknown, Follower>();

  constructor(
    private _model: Model,
    signal: AbortSignal
  ) {
    const listener = (message: Message) => {
      this._followers.get(message.view)?.frame(message.frame!);
      this._replies.get(message.id!)?.(message);
      this._replies.delete(message.id!);
    };
    _model.on('msg:custom', listener);
    signal.addEventListener('abort', () => _model.off('msg:custom', listener));
  }

  call<T>(method: string, params: Params): Promise<T> {
    const id = Math.random().toString(36).slice(2);
    return new Promise((resolve, reject) => {
      this._replies.set(id, ({ error, result }) =>
        error ? reject(new Error(error)) : resolve(result as T)
      );
      this._model.send({ id, method, params });
    });
  }

  follow(params: Params, follower: Follower, signal: AbortSignal): void {
    const { view } = params;
    this._followers.set(view, follower);
    this.call('view.open', params).catch(error => follower.failed(error));
    signal.addEventListener('abort', () => this.call('view.close', { view }).catch(() => null));
  }
}

function render({ model, el }: { model: Model; el: HTMLElement }): () => void {
  const lifetime = new AbortController();
  const host = new CommHost(model, lifetime.signal);
  const actions = { 'page.open_session': (params: Params) => host.call('widget.select', params) };
  const view = new View(model.get('_target') as Params, { host, actions }, lifetime.signal);
  el.classList.add('jp-acp-widget');
  el.append(view.node, ...(model.get('_composer') ? [new Composer(host).node] : []));
  return () => lifetime.abort();
}

export default { render };
