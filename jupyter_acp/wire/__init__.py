"""Our own messages, typed. `commands` go to the host, and `calls` come from it."""
