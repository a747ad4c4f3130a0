// A Pi extension that asks before each tool call that does more than read.
//
// pi-acp turns the question into a permission request of kind "other", whose title is ours and
// whose rawInput.message is our message.

const READING = ["read", "grep", "find", "ls", "tool_search"];

const marked = (mark, text) => String(text).replace(/^/gm, mark);

function describe({ toolName, input }) {
  switch (toolName) {
    case "bash":
    case "powershell":
      return [`Run: ${input.command}`, input.command];
    case "write":
      return [`Write ${input.path}`, marked("+", input.content)];
    case "edit": {
      const hunks = input.edits.map((e) => `${marked("-", e.oldText)}\n${marked("+", e.newText)}`);
      return [`Edit ${input.path}`, hunks.join("\n@@\n")];
    }
    default:
      return [`Use ${toolName}`, JSON.stringify(input, null, 2)];
  }
}

export default function (pi) {
  // Pi blocks the call if this throws.
  pi.on("tool_call", async (event, context) => {
    if (READING.includes(event.toolName)) return;
    if (!(await context.ui.confirm(...describe(event)))) {
      return { block: true, reason: "The user did not allow this." };
    }
  });
}
