/** A card for each agent: installed or not, with enable, edit, remove and test. */

import { Dialog, showDialog } from '@jupyterlab/apputils';
import { Widget } from '@lumino/widgets';

import { button, element, messageOf } from '../view/dom';
import type { Host } from '../view/host';
import type { AgentCard, AgentForm } from '../wire';

type Draft = { agent: string; saved: AgentForm };

const BLANK: AgentForm = { command: '', args: '', env: '', model: '' };

/** A card may be older than the file, so it sends only what the user did. */
export class AgentCards {
  readonly node = element('div', 'jp-acp');
  private _list = element('ul', 'jp-acp-sessions');
  private _failure = element('div', 'jp-acp-failure');

  constructor(private _host: Host) {
    this._failure.role = 'alert';
    const add = button('Add an agent', () => void this.refresh(() => this._edit(null)));
    this.node.append(this._list, add, this._failure);
  }

  /** Make a change, if one is given, and show the agents as they then are. */
  async refresh(change?: () => Promise<unknown>): Promise<void> {
    let problem = (await change?.().then(() => '', messageOf)) ?? '';
    try {
      const agents = await this._host.call('agents.list', {});
      agents.sort((a, b) => Number(b.installed) - Number(a.installed));
      this._list.replaceChildren(...agents.map(agent => this._card(agent)));
    } catch (error) {
      problem ||= messageOf(error);
    }
    this._failure.textContent = problem;
  }

  /** Every card has every button, so that none takes another's place. */
  private _card(agent: AgentCard): HTMLElement {
    const { id, enabled, installed } = agent;
    const report = installed
      ? element('div', 'jp-acp-note jp-acp-outcome', id)
      : element('div', 'jp-acp-note', agent.install ?? id);
    report.role = 'status';
    const state = !enabled ? 'Disabled' : installed ? 'Installed' : 'Not installed';
    const changing = (label: string, change: () => Promise<unknown>) =>
      button(label, () => void this.refresh(change));
    const toggle = () => this._host.call('agent.enable', { agent: id, enabled: !enabled });
    const test = button('Test', () => void this._test(id, report));
    const remove = changing(agent.preset ? 'Reset' : 'Remove', () => this._remove(agent));
    test.disabled = !(installed && enabled);
    remove.disabled = !Object.keys(agent.entry).length;
    const actions = [
      changing(enabled ? 'Disable' : 'Enable', toggle),
      changing('Edit', () => this._edit(agent)),
      test,
      remove
    ];
    const mark = element('span', state === 'Installed' ? 'jp-acp-done' : '', state);
    const head = element('div', 'jp-acp-card-head', element('strong', '', agent.name), mark);
    const card = element('li', 'jp-acp-card', head, report, element('div', 'jp-acp-actions', ...actions));
    card.dataset.row = `agent ${id}`;
    head.title = agent.name;
    return card;
  }

  private async _test(agent: string, report: HTMLElement): Promise<void> {
    [report.textContent, this._failure.textContent] = ['Starting…', ''];
    try {
      const { error, version, seconds } = await this._host.call('agent.examine', { agent });
      if (error) {
        throw new Error(error);
      }
      report.title = report.textContent = `It works: ${version || agent} started in ${seconds} s.`;
    } catch (error) {
      report.textContent = 'It did not start.';
      report.title = this._failure.textContent = messageOf(error);
    }
  }

  private async _remove({ id, name, preset }: AgentCard): Promise<void> {
    const label = preset ? 'Reset' : 'Remove';
    const { button: pressed } = await showDialog({
      title: `${label} ${name}?`,
      body: 'Its entry, with any stored variables, is deleted from your agent file.',
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label })]
    });
    if (pressed.accept) {
      await this._host.call('agent.remove', { agent: id });
    }
  }

  private async _edit(agent: AgentCard | null): Promise<void> {
    const shown = agent ? await this._host.call('agent.form', { agent: agent.id }) : BLANK;
    let draft: Draft = { agent: agent?.id ?? '', saved: shown };
    for (let problem = ''; ; ) {
      const { value } = await showDialog({
        title: agent ? `Edit ${agent.name}` : 'Add an agent',
        body: new EntryForm(draft, agent, problem),
        buttons: [Dialog.cancelButton(), Dialog.okButton({ label: 'Save' })]
      });
      if (!value) {
        return;
      }
      draft = value;
      try {
        return await (agent
          ? this._host.call('agent.edit', { agent: agent.id, shown, saved: draft.saved })
          : this._host.call('agent.add', draft));
      } catch (error) {
        problem = messageOf(error);
      }
    }
  }
}

class EntryForm extends Widget implements Dialog.IBodyWidget<Draft> {
  private _fields: Record<string, HTMLInputElement | HTMLTextAreaElement> = {};

  constructor({ agent: id, saved }: Draft, agent: AgentCard | null, problem: string) {
    super({ node: element('div', 'jp-acp jp-acp-form') });
    const unchanged = agent?.preset ? " (empty for the preset's)" : '';
    this._add('id', 'Id, as in %acp start', 'input', id).disabled = agent !== null;
    this._add('command', `Command${unchanged}`, 'input', saved.command);
    this._add('args', 'Arguments, one on each line', 'textarea', saved.args);
    const hint = 'Variables, as NAME=value. A name alone keeps its stored value.';
    this._add('env', hint, 'textarea', saved.env);
    this._add('model', 'Default model', 'input', saved.model);
    this.node.append(
      element('div', 'jp-acp-note', 'A value in quotes is read as JSON: "", " padded ", "two\\nlines".'),
      Object.assign(element('div', 'jp-acp-failure', problem), { role: 'alert' })
    );
  }

  getValue(): Draft {
    const { id, command, args, env, model } = this._fields;
    const saved = { command: command.value, args: args.value, env: env.value, model: model.value };
    return { agent: id.value.trim(), saved };
  }

  private _add(name: string, label: string, tag: 'input' | 'textarea', value: string) {
    const field = (this._fields[name] = Object.assign(element(tag), { name, value }));
    this.node.append(element('label', 'jp-acp-field', label, field));
    return field;
  }
}
