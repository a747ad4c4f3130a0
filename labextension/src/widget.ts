/** The anywidget module: the same view, reached through the kernel. */

import { Composer } from './view/composer';
import type { Follower, Host, Name, Params, Result } from './view/host';
import { keepPlaces } from './view/places';
import { type Surroundings, View } from './view/view';
import type { Frame, Target } from './wire';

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

  call<N extends Name>(method: N, params: Params<N>): Promise<Result<N>> {
    const id = Math.random().toString(36).slice(2);
    return new Promise((resolve, reject) => {
      this._replies.set(id, ({ error, result }) =>
        error ? reject(new Error(error)) : resolve(result as Result<N>)
      );
      this._model.send({ id, method, params });
    });
  }

  follow(view: string, target: Target, follower: Follower, signal: AbortSignal): void {
    this._followers.set(view, follower);
    this.call('view.open', { view, target }).catch(error => follower.failed(error));
    signal.addEventListener('abort', () => this.call('view.close', { view }).catch(() => null));
  }
}

function render({ model, el }: { model: Model; el: HTMLElement }): () => void {
  const lifetime = new AbortController();
  const host = new CommHost(model, lifetime.signal);
  const actions: Surroundings['actions'] = {
    'page.open_session': ({ session }) => host.call('widget.select', { session })
  };
  const view = new View(model.get('_target') as Target, { host, actions }, lifetime.signal);
  if (!(model.get('_target') as Target).session) {
    keepPlaces(el, lifetime.signal);
  }
  el.classList.add('jp-acp-widget');
  el.append(view.node, ...(model.get('_composer') ? [new Composer(host).node] : []));
  return () => lifetime.abort();
}

export default { render };
