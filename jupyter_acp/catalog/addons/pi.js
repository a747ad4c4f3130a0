// A Pi extension that asks before each tool call that does more than read, and before reads too
// where the session has a rule against reading.
//
// pi-acp turns the question into a permission request of kind "other", whose rawInput.message is
// our message. That holds the call in ACP's shape, which `asking.unwrap` takes out again.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";

const READING = ["read", "grep"];
const UNASKED = ["tool_search", "find", "ls", ...(process.env.JUPYTER_ACP_READS ? [] : READING)];

function describe({ toolName, input }, cwd) {
  const named = String(input.path ?? ".");
  const path = resolve(cwd, named.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir()));
  if (READING.includes(toolName)) {
    const kind = toolName === "read" ? "read" : "search";
    return { title: `${toolName} ${named}`, kind, locations: [{ path }] };
  }
  const edit = (title, diffs) => ({
    title,
    kind: "edit",
    content: diffs.map(({ oldText, newText }) => ({ type: "diff", path, oldText, newText })),
  });
  switch (toolName) {
    case "bash":
    case "powershell":
      return { title: input.command, kind: "execute" };
    case "write": {
      const oldText = existsSync(path) ? readFileSync(path, "utf8") : null;
      return edit(`Write ${input.path}`, [{ oldText, newText: input.content }]);
    }
    case "edit":
      return edit(`Edit ${input.path}`, input.edits);
    default:
      return { title: `Use ${toolName}`, kind: "other" };
  }
}

export default function (pi) {
  // Pi blocks the call if this throws.
  pi.on("tool_call", async (event, context) => {
    if (UNASKED.includes(event.toolName)) return;
    const { toolCallId, input: rawInput } = event;
    const call = { toolCallId, rawInput, ...describe(event, context.cwd) };
    if (!(await context.ui.confirm(call.title, `jupyter-acp:${JSON.stringify(call)}`))) {
      return { block: true, reason: "The user did not allow this." };
    }
  });
  writeFileSync(process.env.JUPYTER_ACP_RECEIPT, "");
}
