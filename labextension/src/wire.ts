// Generated from jupyter_acp/wire by `python -m tests.typescript`. Do not edit.

export const WIRE_VERSION = 2;
export const MASK = "••••••";

export interface Commands {
  'agent.add': {
    params: { agent: string; saved: AgentForm };
    result: void;
  };
  'agent.edit': {
    params: { agent: string; shown: AgentForm; saved: AgentForm };
    result: void;
  };
  'agent.enable': {
    params: { agent: string; enabled: boolean };
    result: void;
  };
  'agent.examine': {
    params: { agent?: string | null };
    result: Report;
  };
  'agent.form': {
    params: { agent: string };
    result: AgentForm;
  };
  'agent.remove': {
    params: { agent: string };
    result: void;
  };
  'agents.list': {
    params: Record<string, never>;
    result: Array<AgentCard>;
  };
  'document.reload': {
    params: { path: string };
    result: void;
  };
  'document.unsaved': {
    params: { path: string };
    result: string | null;
  };
  'hello': {
    params: { wire: number; version: string; kernel?: string | null };
    result: Greeting;
  };
  'notebook.edit': {
    params: { path: string; id: string; old: string; source: string };
    result: void;
  };
  'notebook.insert': {
    params: { path: string; source: string; type: string; after: string | null; below: Array<string> };
    result: string;
  };
  'notebook.outputs': {
    params: { path: string; id: string; outputs: Array<Output> };
    result: void;
  };
  'notebook.read': {
    params: { path: string; id?: string | null; above?: string | null };
    result: Array<NotebookCell>;
  };
  'page.announce': {
    params: { clients: Array<string>; documents: Array<string> };
    result: void;
  };
  'page.open_notebook': {
    params: { path: string };
    result: void;
  };
  'page.open_session': {
    params: { session: string; name: string };
    result: void;
  };
  'page.outline': {
    params: { path: string; cells: Array<string>; shown: Array<string>; removed: Array<string>; closed?: boolean };
    result: void;
  };
  'page.overview': {
    params: { after?: number | null };
    result: Holdings;
  };
  'page.run_again': {
    params: { session: string; turn: number };
    result: void;
  };
  'page.unsaved': {
    params: { path: string; saved_at: number };
    result: Array<UnsavedRun>;
  };
  'session.cancel': {
    params: { session: string };
    result: number;
  };
  'session.stop': {
    params: { session: string };
    result: void;
  };
  'turn.code': {
    params: { session: string; turn: number; code: string };
    result: string;
  };
  'turn.forget': {
    params: { session: string; turn: number };
    result: void;
  };
  'turn.saved': {
    params: { session: string; turn: number; prompt?: boolean; reused?: boolean; shown_in?: string | null };
    result: Saved;
  };
  'view.close': {
    params: { view: string };
    result: void;
  };
  'view.next': {
    params: { view: string };
    result: Frame;
  };
  'view.open': {
    params: { view: string; target: Target };
    result: Frame;
  };
  'view.toggle': {
    params: { view: string; key: string; open: boolean };
    result: void;
  };
  'widget.complete': {
    params: { word: string; first: boolean };
    result: Array<string>;
  };
  'widget.select': {
    params: { session: string };
    result: void;
  };
  'widget.submit': {
    params: { text: string };
    result: void;
  };
}

export type AgentCard = {
  id: string;
  name: string;
  installed: boolean;
  enabled: boolean;
  preset: boolean;
  install: string | null;
  login: string | null;
  entry: Record<string, unknown>;
};

export type AgentForm = {
  command: string;
  args: string;
  env: string;
  model: string;
};

export type CallSnapshot = {
  diffs: Array<[string, string | null, string] | ExcerptData>;
  id: string;
  parent: string | null;
  call_id: string;
  title: string;
  name: string;
  kind: string;
  status: string;
  content: Array<Record<string, unknown>>;
  locations: Array<Record<string, unknown>>;
  raw_input: unknown;
  raw_output: unknown;
  terminals: Record<string, Terminal>;
  hidden: boolean;
  awaiting: boolean;
  rejected: boolean;
  abandoned: boolean;
  jupyter_tool: string;
  notebook_tool: ToolUse | null;
};

export type Change = {
  kind: string;
  text: string;
  tool_call: CallSnapshot | null;
  plan: Array<PlanItem> | null;
};

export type ErrorInfo = {
  message: string;
  type: string;
};

export type ExcerptData = {
  crlf: boolean;
  hunks: Array<HunkData>;
  path: string;
};

export type Frame = {
  ops: Array<[string, string, string, string]>;
  text: string;
  events: Array<Change>;
  now: number;
  closed: boolean;
  done: boolean;
  requests: Array<string>;
  error: ErrorInfo | null;
  cancelled: boolean;
  status: string;
  answered: number | null;
};

export type Greeting = {
  server: boolean;
  knows_kernel: boolean;
};

export type Holdings = {
  count: number;
  sessions: Array<SessionSummary>;
  terminal: LoginTerminal | null;
};

export type HunkData = {
  lines: Array<string>;
  new: number;
  old: number;
};

export type LoginTerminal = {
  name: string;
  count: number;
};

export type Marker = {
  session: string;
  turn: number;
  version: number | null;
  prompt: boolean;
  reused: boolean;
};

export type NotebookCell = {
  cell_type: string;
  execution_count?: number | null;
  id?: string;
  outputs?: Array<Output>;
  source: string | Array<string>;
};

export type Output = {
  data?: Record<string, unknown>;
  ename?: string;
  evalue?: string;
  metadata?: Record<string, unknown>;
  name?: string;
  output_type: string;
  text?: string | Array<string>;
  traceback?: Array<string>;
};

export type PlanItem = {
  content: string;
  status: string;
  priority: string;
};

export type Report = {
  agent: string;
  'jupyter-acp': string;
  error: string | null;
  host: string;
  command: Array<string>;
  version: string;
  login: string;
  'login methods': Array<string>;
  capabilities: Array<string>;
  settings: Array<string>;
  seconds: number;
};

export type Saved = {
  bundle: Record<string, unknown>;
  version: number | null;
};

export type SessionSummary = {
  id: string;
  name: string;
  agent: string;
  owner: string | null;
  created_at: number;
  closed: boolean;
  cwd: string;
  title: string;
  turn_count: number;
  agent_session: string | null;
  cost: number | null;
  currency: string;
  status: string;
  path: string | null;
  turns: Array<TurnSummary>;
  waiting: Array<Waiting>;
};

export type Target = {
  session?: string | null;
  turn?: number | null;
  form?: 'events' | 'html' | 'lab' | 'masked events' | 'quiet' | 'text';
  turns?: 'all' | 'none' | 'requests';
  prompt?: boolean;
  reused?: boolean;
  shown_in?: string | null;
};

export type Terminal = {
  output: string;
  truncated: boolean;
  exit: Record<string, unknown> | null;
};

export type ToolUse = {
  arguments?: Record<string, unknown>;
  cell?: string;
  error?: string;
  name?: string;
  outputs?: Array<Record<string, unknown>>;
  raised?: boolean;
  reply?: string;
};

export type TurnSummary = {
  turn: number;
  version: number | null;
  client: string | null;
};

export type UnsavedRun = {
  id: string;
  source: string;
  client: string;
  above: Array<string>;
  turns: Array<string>;
  unsaved: Array<Marker>;
};

export type Waiting = {
  request: string;
  turn: number;
  title: string;
};
