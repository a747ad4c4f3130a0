/** The page's one websocket to the server extension. It reconnects by itself. */

import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { PromiseDelegate } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { messageOf } from '../view/dom';
import type { Follower, Host, Name, Params, Result } from '../view/host';
import { type Target, WIRE_VERSION } from '../wire';

type Handler<N extends Name> = (params: Params<N>) => Result<N> | Promise<Result<N>>;
export type Handlers = { [N in Name]?: Handler<N> };

export class Disconnected extends Error {
  constructor() {
    super('The server cannot be reached. Try again when it is back.');
  }
}

export class Socket implements Host {
  readonly connected = new Signal<this, void>(this);
  /** What the host may ask of this page, by method. */
  readonly handlers = {} as Handlers;
  private _socket: WebSocket | null = null;
  private _open = new PromiseDelegate<void>();
  private _waiting = new Map<number, PromiseDelegate<unknown>>();
  private _lastId = 0;
  private _failures = 0;
  private _refusal: Error | null = null;

  constructor(private _settings: ServerConnection.ISettings) {
    this._connect();
  }

  /** Resolves when the socket is open, now or next. */
  get open(): Promise<void> {
    return this._open.promise;
  }

  async call<N extends Name>(method: N, params: Params<N>): Promise<Result<N>> {
    if (this._refusal || this._socket?.readyState !== WebSocket.OPEN) {
      throw this._refusal ?? new Disconnected();
    }
    const reply = new PromiseDelegate<unknown>();
    this._waiting.set(++this._lastId, reply);
    this._send({ id: this._lastId, method, params });
    return reply.promise as Promise<Result<N>>;
  }

  follow(view: string, target: Target, follower: Follower, signal: AbortSignal): void {
    signal.addEventListener('abort', () => this.call('view.close', { view }).catch(() => null));
    const run = async () => {
      let frame = await this.call('view.open', { view, target });
      while (!signal.aborted && !frame.closed) {
        // Asked for first, so that the host draws the next frame while the page shows this one.
        const next = this.call('view.next', { view });
        follower.frame(frame);
        frame = await next;
      }
    };
    void this.persist(run, signal, () => follower.paused()).catch(error => follower.failed(error));
  }

  /** Run `work`, and again after each time that the connection drops under it. */
  async persist(work: () => Promise<void>, signal?: AbortSignal, onDrop?: () => void) {
    for (await this.open; !signal?.aborted; await this.open) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof Disconnected)) {
          throw error;
        }
        onDrop?.();
        await new Promise(resolve => setTimeout(resolve, 50));
      }
    }
  }

  private _connect(): void {
    const { wsUrl, token, appendToken } = this._settings;
    const query = appendToken && token ? `?token=${encodeURIComponent(token)}` : '';
    const socket = new this._settings.WebSocket(URLExt.join(wsUrl, 'api/acp/socket') + query);
    let greeted = false;
    this._socket = socket;
    socket.onmessage = event => void this._receive(JSON.parse(event.data));
    socket.onopen = async () => {
      this._refusal = null;
      try {
        await this.call('hello', { wire: WIRE_VERSION, version: 'in this page' });
      } catch (error) {
        if (error instanceof Disconnected) {
          return;
        }
        this._refusal = error as Error;
      }
      [greeted, this._failures] = [true, 0];
      this._open.resolve();
      this.connected.emit();
    };
    socket.onclose = () => {
      if (greeted) {
        this._open = new PromiseDelegate();
      }
      this._waiting.forEach(reply => reply.reject(new Disconnected()));
      this._waiting.clear();
      // Quick while a restart is likely; slow where the server has no such extension.
      const delay = ++this._failures < 120 ? Math.min(100 * this._failures, 1000) : 10_000;
      setTimeout(() => this._connect(), delay);
    };
  }

  private _send(message: object): void {
    this._socket?.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }

  private async _receive(message: {
    id: number;
    method?: Name;
    params?: never;
    result?: unknown;
    error?: { message: string };
  }): Promise<void> {
    const { id, method, error } = message;
    if (!method) {
      const reply = this._waiting.get(id);
      this._waiting.delete(id);
      return error ? reply?.reject(new Error(error.message)) : reply?.resolve(message.result);
    }
    try {
      const handler = this.handlers[method];
      this._send({ id, result: (await handler?.(message.params as never)) ?? null });
    } catch (failure) {
      this._send({ id, error: { code: -32603, message: messageOf(failure) } });
    }
  }
}
