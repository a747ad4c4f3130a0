/** A card for each agent: installed or not, with enable, edit, remove and test. */

import { Dialog, showDialog } from '@jupyterlab/apputils';
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import { Widget } from '@lumino/widgets';

import { button, element, messageOf } from '../view/dom';
import type { Result } from '../view/host';
import type { AgentCard } from '../wire';

/** An entry of the agent file. Keys that the dialog does not show are sent back as they came. */
type Entry = {
  command?: string;
  args?: string[];
  env?: Record<string, string | null>;
  model?: string;
  enabled?: boolean;
};

type Agent = AgentCard & { entry: Entry };

export class AgentCards {
  readonly node = element('div', 'jp-acp');
  private _list = element('ul', 'jp-acp-sessions');
  private _failure = element('div', 'jp-acp-failure');

  constructor(private _settings: ServerConnection.ISettings) {
    this._failure.role = 'alert';
    const add = button('Add an agent', () => void this._edit(null));
    this.node.append(this._failure, this._list, add);
  }

  /** Make a change, if one is given, and show the agents as they then are. */
  async refresh(change?: () => Promise<unknown>): Promise<void> {
    try {
      await change?.();
      const agents = await this._request<Agent[]>('GET', '');
      agents.sort((a, b) => Number(b.installed) - Number(a.installed));
      this._list.replaceChildren(...agents.map(agent => this._card(agent)));
      this._failure.textContent = '';
    } catch (error) {
      this._failure.textContent = messageOf(error);
    }
  }

  private _card(agent: Agent): HTMLElement {
    const { id, entry, enabled } = agent;
    const report = element('div', 'jp-acp-note', agent.installed ? '' : (agent.install ?? ''));
    report.role = 'status';
    const state = !enabled ? 'Disabled' : agent.installed ? 'Installed' : 'Not installed';
    const toggle = () => this._request('PUT', id, { ...entry, enabled: !enabled });
    const actions = [
      button(enabled ? 'Disable' : 'Enable', () => void this.refresh(toggle)),
      button('Edit', () => void this._edit(agent)),
      ...(agent.installed && enabled ? [button('Test', () => void this._test(id, report))] : []),
      ...(Object.keys(entry).length
        ? [button(agent.preset ? 'Reset' : 'Remove', () => void this._remove(agent))]
        : [])
    ];
    const mark = element('span', state === 'Installed' ? 'jp-acp-done' : '', state);
    const head = element('div', 'jp-acp-card-head', element('strong', '', agent.name), mark);
    return element('li', 'jp-acp-card', head, report, element('div', 'jp-acp-actions', ...actions));
  }

  private async _test(id: string, report: HTMLElement): Promise<void> {
    report.textContent = 'Starting…';
    report.textContent = await this._request<Result<'agent.examine'>>('POST', `${id}/test`).then(
      found => found.error ?? `It works: ${found.version || id} started in ${found.seconds} s.`,
      messageOf
    );
  }

  private async _remove({ id, name, preset }: Agent): Promise<void> {
    const label = preset ? 'Reset' : 'Remove';
    const { button: pressed } = await showDialog({
      title: `${label} ${name}?`,
      body: 'Its entry, with any stored variables, is deleted from your agent file.',
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label })]
    });
    if (pressed.accept) {
      await this.refresh(() => this._request('DELETE', id));
    }
  }

  private async _edit(agent: Agent | null): Promise<void> {
    let draft = { id: agent?.id ?? '', entry: agent?.entry ?? {} };
    for (let problem = ''; ; ) {
      const { value } = await showDialog({
        title: agent ? `Edit ${agent.name}` : 'Add an agent',
        body: new EntryForm(draft.id, draft.entry, agent, problem),
        buttons: [Dialog.cancelButton(), Dialog.okButton({ label: 'Save' })]
      });
      if (!value) {
        return;
      }
      draft = value;
      try {
        const taken = !agent && (await this._request<Agent[]>('GET', '')).some(a => a.id === value.id);
        if (taken || !value.id) {
          throw new Error('Give the agent an id that no other has.');
        }
        await this._request('PUT', encodeURIComponent(value.id), value.entry);
        return this.refresh();
      } catch (error) {
        problem = messageOf(error);
      }
    }
  }

  private async _request<T>(method: string, path: string, body?: unknown): Promise<T> {
    const url = URLExt.join(this._settings.baseUrl, 'api/acp/agents', path);
    const init = { method, body: body === undefined ? undefined : JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, this._settings);
    const reply = response.status === 204 ? null : await response.json();
    if (!response.ok) {
      throw new Error(reply.message);
    }
    return reply;
  }
}

class EntryForm extends Widget implements Dialog.IBodyWidget<{ id: string; entry: Entry }> {
  private _fields: Record<string, HTMLInputElement | HTMLTextAreaElement> = {};

  constructor(
    id: string,
    private _entry: Entry,
    agent: Agent | null,
    problem: string
  ) {
    super({ node: element('div', 'jp-acp jp-acp-form') });
    const variables = Object.entries(_entry.env ?? {}).map(([k, v]) => (v === null ? k : `${k}=${v}`));
    const unchanged = agent?.preset ? " (empty for the preset's)" : '';
    this._add('id', 'Id, as in %acp start', 'input', id).disabled = agent !== null;
    this._add('command', `Command${unchanged}`, 'input', _entry.command ?? '');
    this._add('args', 'Arguments, one on each line', 'textarea', _entry.args?.join('\n') ?? '');
    const hint = 'Variables, as NAME=value. A name alone keeps its stored value.';
    this._add('env', hint, 'textarea', variables.join('\n'));
    this._add('model', 'Default model', 'input', _entry.model ?? '');
    this.node.append(Object.assign(element('div', 'jp-acp-failure', problem), { role: 'alert' }));
  }

  getValue(): { id: string; entry: Entry } {
    const text = (name: string) => this._fields[name].value.trim() || undefined;
    const lines = (name: string) => text(name)?.split(/\s*\n\s*/);
    const pairs = lines('env')?.map(line => /^([^=]*?)\s*(?:=(.*))?$/.exec(line)!);
    const env = pairs && Object.fromEntries(pairs.map(([, name, value]) => [name, value ?? null]));
    const edited = { command: text('command'), args: lines('args'), env, model: text('model') };
    return { id: text('id') ?? '', entry: { ...this._entry, ...edited } };
  }

  private _add(name: string, label: string, tag: 'input' | 'textarea', value: string) {
    const field = (this._fields[name] = Object.assign(element(tag), { name, value }));
    this.node.append(element('label', 'jp-acp-field', label, field));
    return field;
  }
}
