// An opencode plugin that turns "allow" into "ask" for edits and commands, and leaves each "deny".
//
// opencode obeys the last rule that matches: its defaults, then the global rules, then the agent's.
// We are started with a last global rule that denies both, so nothing runs if this file fails to
// load. Here each agent gets, as its own last rules, a tightened copy of what it would have had.

const GUARDS = { "edi?": "edit", "bas?": "bash" };
const BUILT_IN = { build: "primary", plan: "primary", general: "subagent", explore: "subagent" };
const NEVER_EDIT = ["plan", "explore"];

function matches(glob, name) {
  const source = glob.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
  return new RegExp(`^${source}$`).test(name);
}

/** The [pattern, action] pairs that a `permission` block has for a tool, in order. */
function rulesFor(tool, block) {
  return Object.entries(block ?? {})
    .filter(([glob]) => !(glob in GUARDS) && matches(glob, tool))
    .flatMap(([, rule]) => (typeof rule === "string" ? [["*", rule]] : Object.entries(rule)));
}

function tighten(name, agent, global) {
  // opencode does not pass a subagent's requests on over ACP, so there is nobody to ask.
  const open = (agent.mode ?? BUILT_IN[name]) === "subagent" ? "deny" : "ask";
  const permission = { ...agent.permission };
  for (const tool of Object.values(GUARDS)) {
    const shipped = ["*", tool === "edit" && NEVER_EDIT.includes(name) ? "deny" : "allow"];
    const rules = [shipped, ...rulesFor(tool, global), ...rulesFor(tool, agent.permission)];
    const tightened = {};
    for (const [pattern, action] of rules) {
      delete tightened[pattern]; // a key that is set again would keep its old place
      tightened[pattern] = action === "deny" ? "deny" : open;
    }
    delete permission[tool];
    permission[tool] = tightened;
  }
  return { ...agent, permission };
}

export const AskFirst = async ({ client }) => ({
  async config(config) {
    const agents = (config.agent = { ...config.agent });
    for (const name of new Set([...Object.keys(BUILT_IN), ...Object.keys(agents)])) {
      agents[name] = tighten(name, agents[name] ?? {}, config.permission);
    }
  },

  // These are set for opencode's own start, and are not meant for the commands that it runs.
  async "shell.env"(_, { env }) {
    env.npm_config_fetch_retries = env.npm_config_fetch_timeout = undefined;
  },

  // An agent that can be either primary or subagent does ask as a subagent, and would wait for ever.
  async event({ event }) {
    if (event.type !== "permission.asked") return;
    const { id: permissionID, sessionID: id } = event.properties;
    const session = await client.session.get({ path: { id } });
    if (session.data?.parentID) {
      const reply = { path: { id, permissionID }, body: { response: "reject" } };
      await client.postSessionIdPermissionsPermissionId(reply);
    }
  },
});
