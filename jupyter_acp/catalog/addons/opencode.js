// An opencode plugin that turns "allow" into "ask" for edits, commands and MCP tools, and leaves
// each "deny". Where the session has a rule against reading, it does so for reads too.
//
// opencode obeys the last rule that matches: its defaults, then the global rules, then the agent's.
// We are started with a last global rule that denies edits and commands. Here each agent gets, as
// its own last rules, a tightened copy of what it would have had.

import { writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const GUARDS = { "edi?": "edit", "bas?": "bash" };
const BUILT_IN = { build: "primary", plan: "primary", general: "subagent", explore: "subagent" };
const NEVER_EDIT = ["plan", "explore"];
const READING = process.env.JUPYTER_ACP_READS ? ["read", "grep"] : [];
const SHIPPED_READ = { "*": "allow", "*.env": "ask", "*.env.*": "ask" };
const REPORT_MILLISECONDS = 2000;

function matches(glob, name) {
  const source = glob.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
  return new RegExp(`^${source}$`).test(name);
}

/** Globs for the names that both match `glob` and start with `prefix`, less that prefix. */
function after(prefix, glob) {
  if (!prefix) return [glob];
  if (glob[0] === "*") return [...after(prefix, glob.slice(1)), ...after(prefix.slice(1), glob)];
  return ["?", prefix[0]].includes(glob[0]) ? after(prefix.slice(1), glob.slice(1)) : [];
}

function pairs(rule) {
  return typeof rule === "string" ? [["*", rule]] : Object.entries(rule);
}

/** The [pattern, action] pairs that a `permission` block has for a tool, in order. */
function rulesFor(tool, block) {
  return Object.entries(block ?? {})
    .filter(([glob]) => !(glob in GUARDS) && matches(glob, tool))
    .flatMap(([, rule]) => pairs(rule));
}

/** The [tool glob, action] pairs that a `permission` block has for the tools with that prefix. */
function rulesForServer(prefix, block) {
  return Object.entries(block ?? {}).flatMap(([glob, rule]) =>
    pairs(rule)
      .filter(([pattern]) => matches(pattern, "*")) // all that a call of an MCP tool is matched by
      .flatMap(([, action]) => after(prefix, glob).map((rest) => [prefix + rest, action])),
  );
}

function setLast(object, key, value) {
  delete object[key]; // a key that is set again would keep its old place
  object[key] = value;
}

/** What opencode would go by without us. */
function ownRules(tool, name, agent, global) {
  const shipped = { read: SHIPPED_READ, edit: NEVER_EDIT.includes(name) ? "deny" : "allow" };
  const blocks = [{ "*": shipped[tool] ?? "allow" }, global, agent.permission];
  return blocks.flatMap((block) => rulesFor(tool, block));
}

function tighten(name, agent, global, prefixes) {
  // opencode does not pass a subagent's requests on over ACP, so there is nobody to ask.
  const open = (agent.mode ?? BUILT_IN[name]) === "subagent" ? "deny" : "ask";
  const append = (block, rules) => {
    for (const [key, action] of rules) setLast(block, key, action === "deny" ? "deny" : open);
    return block;
  };
  const permission = { ...agent.permission };
  for (const tool of [...Object.values(GUARDS), ...READING]) {
    setLast(permission, tool, append({}, ownRules(tool, name, agent, global)));
  }
  for (const prefix of prefixes) {
    for (const block of [{ "*": "allow" }, global, agent.permission]) {
      append(permission, rulesForServer(prefix, block));
    }
  }
  return { ...agent, permission };
}

let prefixes = [];
/** The calls whose arguments opencode has reported, and that have not ended. */
const reported = new Set();

export const AskFirst = async ({ client }) => ({
  async config(config) {
    const { JUPYTER_ACP_SERVERS, JUPYTER_ACP_RECEIPT } = process.env;
    // The notebook tools are in neither list: they ask for themselves.
    const servers = [...Object.keys(config.mcp ?? {}), ...JSON.parse(JUPYTER_ACP_SERVERS)];
    prefixes = servers.map((server) => `${server.replace(/[^\w-]/g, "_")}_`);
    const agents = (config.agent = { ...config.agent });
    const askedAnyway = new Set();
    for (const name of new Set([...Object.keys(BUILT_IN), ...Object.keys(agents)])) {
      const agent = agents[name] ?? {};
      for (const tool of READING) {
        for (const [pattern, action] of ownRules(tool, name, agent, config.permission)) {
          if (action === "ask") askedAnyway.add(tool === "read" ? pattern : "*");
        }
      }
      agents[name] = tighten(name, agent, config.permission, prefixes);
    }
    writeFileSync(JUPYTER_ACP_RECEIPT, [...askedAnyway].join("\n"));
  },

  // The requests for these tools lack the arguments, so the report of those has to come first.
  async "tool.execute.before"({ tool, callID }) {
    if (!READING.includes(tool) && !prefixes.some((prefix) => tool.startsWith(prefix))) return;
    const deadline = Date.now() + REPORT_MILLISECONDS;
    while (!reported.has(callID) && Date.now() < deadline) await setTimeout(5);
  },

  // These are set for opencode's own start, and are not meant for the commands that it runs.
  async "shell.env"(_, { env }) {
    env.npm_config_fetch_retries = env.npm_config_fetch_timeout = undefined;
  },

  async event({ event }) {
    const part = event.type === "message.part.updated" && event.properties.part;
    if (part.type === "tool") reported[part.state.status === "running" ? "add" : "delete"](part.callID);
    if (event.type !== "permission.asked") return;
    // An agent that can be either primary or subagent asks as a subagent, and would wait for ever.
    const { id: permissionID, sessionID: id } = event.properties;
    const session = await client.session.get({ path: { id } });
    if (session.data?.parentID) {
      const reply = { path: { id, permissionID }, body: { response: "reject" } };
      await client.postSessionIdPermissionsPermissionId(reply);
    }
  },
});
