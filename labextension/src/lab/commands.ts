/** The palette's commands. Each acts on the notebook in front. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICommandPalette } from '@jupyterlab/apputils';
import type { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';

import type { Host } from '../view/host';
import { addCellBelow, fixWithAgent } from './cells';
import type { Overview } from './overview';

export function addCommands(
  app: JupyterFrontEnd,
  palette: ICommandPalette | null,
  tracker: INotebookTracker,
  host: Host,
  overview: Overview
): void {
  const add = (name: string, label: string, plan: (panel: NotebookPanel) => (() => unknown) | null) => {
    const action = () => (tracker.currentWidget ? plan(tracker.currentWidget) : null);
    const command = `jupyter-acp:${name}`;
    app.commands.addCommand(command, {
      label,
      isEnabled: () => action() !== null,
      execute: () => action()?.(),
      describedBy: { args: {} }
    });
    palette?.addItem({ command, category: 'Agent' });
  };
  const answer = (kind: string) => (panel: NotebookPanel) => {
    const option = panel.node.querySelector<HTMLElement>(`button.jp-acp-option.jp-acp-${kind}`);
    return option && (() => option.click());
  };

  add('new-prompt', 'New Prompt Cell', panel => async () => {
    const cell = await addCellBelow(panel, panel.content.activeCellIndex, '%%acp\n');
    panel.content.mode = 'edit';
    cell.editor?.setCursorPosition({ line: 1, column: 0 });
    cell.editor?.focus();
  });
  add('stop', 'Stop the Agent', panel => {
    const busy = overview.sessions.filter(
      each => each.path === panel.context.path && ['running', 'waiting'].includes(each.status)
    );
    const stop = () => busy.map(each => host.call('session.cancel', { session: each.id }));
    return busy.length ? stop : null;
  });
  add('allow', "Allow the Agent's Request", answer('allow_once'));
  add('reject', "Reject the Agent's Request", answer('reject_once'));
  add('fix', 'Fix with Agent', panel =>
    panel.content.activeCell?.node.querySelector('.jp-acp-fix')
      ? () => fixWithAgent(panel, panel.content.activeCellIndex)
      : null
  );
}
