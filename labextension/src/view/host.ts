/** What a view needs from the host, whether it is reached by websocket or through a widget. */

import type { Commands, Frame, Target } from '../wire';

export type Name = keyof Commands;
export type Params<N extends Name> = Commands[N]['params'];
export type Result<N extends Name> = Commands[N]['result'];

export interface Follower {
  frame(frame: Frame): void;
  /** The connection has dropped. When it is back, the next frame draws everything again. */
  paused(): void;
  failed(error: Error): void;
}

export interface Host {
  call<N extends Name>(name: N, params: Params<N>): Promise<Result<N>>;
  /** Open a view of `target`, and deliver its frames until `signal` aborts. */
  follow(view: string, target: Target, follower: Follower, signal: AbortSignal): void;
}
