"""`jupyter acp`."""
