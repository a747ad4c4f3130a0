/** What the server's host is holding, kept current. */

import { Signal } from '@lumino/signaling';

import type { Holdings, SessionSummary } from '../wire';
import type { Socket } from './socket';

export class Overview {
  sessions: SessionSummary[] = [];
  readonly changed = new Signal<this, void>(this);
  /** Emits the name of a terminal in which an agent wants the user to log in. */
  readonly terminalOpened = new Signal<this, string>(this);

  constructor(socket: Socket) {
    const poll = async () => {
      for (let after: number | null = null; ; ) {
        const reply: Holdings = await socket.call('page.overview', { after });
        if (after !== null && reply.terminal && reply.terminal.count >= after) {
          this.terminalOpened.emit(reply.terminal.name);
        }
        [after, this.sessions] = [reply.count, reply.sessions];
        this.changed.emit();
      }
    };
    socket.persist(poll).catch(error => console.warn('jupyter-acp:', error));
  }
}
