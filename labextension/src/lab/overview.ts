/** What the server's host is holding, kept current. */

import { Signal } from '@lumino/signaling';

import type { Socket } from './socket';

export interface TurnSummary {
  turn: number;
  version: number | null;
  ended_at: number | null;
  /** The cell that sent the prompt, the page that ran it, and that execution. */
  cell: { id?: string; client?: string; run?: string; source?: string };
}

export interface Waiting {
  request: string;
  turn: number;
  title: string;
}

export interface SessionSummary {
  id: string;
  name: string;
  agent: string;
  title: string;
  status: string;
  cost: number | null;
  currency: string;
  /** Its notebook or folder, relative to the server's root. */
  path: string | null;
  turns: TurnSummary[];
  waiting: Waiting[];
}

interface Reply {
  count: number;
  sessions: SessionSummary[];
  terminal: { name: string; count: number } | null;
}

export class Overview {
  sessions: SessionSummary[] = [];
  readonly changed = new Signal<this, void>(this);
  /** Emits the name of a terminal in which an agent wants the user to log in. */
  readonly terminalOpened = new Signal<this, string>(this);

  constructor(socket: Socket) {
    const poll = async () => {
      for (let after: number | null = null; ; ) {
        const reply: Reply = await socket.call<Reply>('page.overview', { after });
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
