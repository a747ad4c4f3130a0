/** The sidebar of sessions and agents, and our rows in the Running panel. */

import type { IRunningSessionManagers } from '@jupyterlab/running';
import { Widget } from '@lumino/widgets';

import { element } from '../view/dom';
import type { Host } from '../view/host';
import { keepPlaces } from '../view/places';
import { type Surroundings, View } from '../view/view';
import { AgentCards } from './agents';
import { agentIcon } from './icon';
import type { Navigation } from './navigation';
import type { Overview } from './overview';
import type { Socket } from './socket';

/** It asks the server for nothing while it is hidden. */
export class Sidebar extends Widget {
  private _sessions = element('div');
  private _cards: AgentCards;
  private _shown = new AbortController();

  constructor(
    private _around: Surroundings,
    socket: Socket
  ) {
    super({ node: element('section', 'jp-acp-sidebar') });
    this.id = 'jp-acp-sidebar';
    this.node.ariaLabel = 'Agents';
    Object.assign(this.title, { icon: agentIcon, caption: 'Agents' });
    this._cards = new AgentCards(socket);
    socket.connected.connect(() => this.isVisible && void this._cards.refresh());
    const heading = (text: string) => element('h2', '', text);
    this.node.append(heading('Sessions'), this._sessions, heading('Agents'), this._cards.node);
  }

  protected onAfterShow(): void {
    this._shown = new AbortController();
    this._sessions.replaceChildren(new View({ form: 'lab' }, this._around, this._shown.signal).node);
    keepPlaces(this.node, this._shown.signal);
    void this._cards.refresh();
  }

  protected onAfterHide(): void {
    this._shown.abort();
  }
}

export function listAsRunning(
  managers: IRunningSessionManagers,
  host: Host,
  overview: Overview,
  navigation: Navigation
): void {
  const live = () => overview.sessions.filter(each => !['stopped', 'closed'].includes(each.status));
  const stop = (session: string) => void host.call('session.stop', { session });
  managers.add({
    name: 'Agents',
    runningChanged: overview.changed,
    running: () =>
      live().map(session => ({
        icon: () => agentIcon,
        label: () => [session.name, session.path].filter(Boolean).join(' · '),
        detail: () => session.status,
        open: () => navigation.openTranscript(session.id, session.name),
        shutdown: () => stop(session.id)
      })),
    shutdownAll: () => live().forEach(session => stop(session.id)),
    refreshRunning: () => undefined,
    shutdownAllConfirmationText: 'Stop every agent? Each resumes, if it can, at its next prompt.'
  });
}
