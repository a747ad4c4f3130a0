/** What a view needs from the host, whether it is reached by websocket or through a widget. */

export type Params = Record<string, unknown>;

/** In the element named `container`: drop the last tail, append `final`, append `tail`. */
export type Op = [kind: 'stream', container: string, final: string, tail: string];

export interface Frame {
  ops: Op[];
  /** The host's clock, in seconds. */
  now: number;
  done?: boolean;
  closed?: boolean;
}

export interface Follower {
  frame(frame: Frame): void;
  /** The connection has dropped. When it is back, the next frame draws everything again. */
  paused(): void;
  failed(error: Error): void;
}

export interface Host {
  call<T = unknown>(method: string, params: Params): Promise<T>;
  /** Open the view named in `params.view`, and deliver its frames until `signal` aborts. */
  follow(params: Params, follower: Follower, signal: AbortSignal): void;
}
