import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, Notification } from '@jupyterlab/apputils';
import { IEditorTracker } from '@jupyterlab/fileeditor';
import { INotebookTracker } from '@jupyterlab/notebook';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { IRunningSessionManagers } from '@jupyterlab/running';

import { addCellBelow, decorate, locate, runCell } from './lab/cells';
import { addCommands } from './lab/commands';
import { Documents } from './lab/documents';
import { Navigation } from './lab/navigation';
import { Overview } from './lab/overview';
import { MIME, TurnRenderer } from './lab/renderer';
import { Restorer } from './lab/restorer';
import { listAsRunning, Sidebar } from './lab/sidebar';
import { Socket } from './lab/socket';
import { messageOf } from './view/dom';
import type { Surroundings } from './view/view';
import { MASK } from './wire';

function activate(
  app: JupyterFrontEnd,
  registry: IRenderMimeRegistry,
  notebooks: INotebookTracker,
  editors: IEditorTracker | null,
  palette: ICommandPalette | null,
  running: IRunningSessionManagers | null
): void {
  const { contents, serverSettings } = app.serviceManager;
  const socket = new Socket(serverSettings);
  const [overview, documents] = [new Overview(socket), new Documents(socket, contents)];
  const around: Surroundings = {
    host: socket,
    typeset: formula => registry.latexTypesetter?.typeset(formula),
    insertCell: async (code, from, { session, turn }) => {
      const [panel, index] = locate(notebooks, from);
      try {
        if (session && turn && code.includes(MASK)) {
          code = await socket.call('turn.code', { session, turn, code });
        }
      } catch (error) {
        return Notification.error(messageOf(error), { autoClose: false });
      }
      return panel && addCellBelow(panel, index, code);
    },
    actions: {
      'page.open_session': ({ session, name }) => navigation.openTranscript(session, name),
      'page.open_notebook': ({ path }) => navigation.openNotebook(path),
      'page.run_again': async (params, from) => {
        const [panel, index] = locate(notebooks, from);
        await socket.call('turn.forget', params);
        return panel && runCell(panel, index);
      }
    }
  };
  const navigation = new Navigation(app, overview, around);

  // Safe, because the renderer sanitizes saved HTML, and the host draws the rest.
  registry.addFactory(
    { safe: true, mimeTypes: [MIME], createRenderer: options => new TurnRenderer(options, around) },
    0
  );
  const restoring = new WeakSet<object>();
  notebooks.widgetAdded.connect(async (_, panel) => {
    const { context } = panel;
    documents.add(panel);
    await context.ready;
    decorate(panel);
    await panel.sessionContext.ready;
    // The views of one notebook share its context.
    if (!restoring.has(context) && !context.isDisposed) {
      restoring.add(context);
      new Restorer(context, socket, overview);
    }
  });
  editors?.widgetAdded.connect((_, editor) => documents.add(editor));
  overview.terminalOpened.connect((_, name) => {
    if (document.hasFocus() && app.commands.hasCommand('terminal:open')) {
      void app.commands.execute('terminal:open', { name });
    }
  });
  addCommands(app, palette, notebooks, socket, overview);
  app.shell.add(new Sidebar(around, socket), 'left', { rank: 450 });
  if (running) {
    listAsRunning(running, socket, overview, navigation);
  }
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-acp:plugin',
  description: 'Shows the turns of coding agents, and sends back your answers.',
  autoStart: true,
  requires: [IRenderMimeRegistry, INotebookTracker],
  optional: [IEditorTracker, ICommandPalette, IRunningSessionManagers],
  activate
};

export default plugin;
