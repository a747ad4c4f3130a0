"""A real ACP agent with no model, which acts by simple rules. `%acp start demo` runs it."""
