"""The host owns everything that lives: processes, sessions, open requests and logs."""
