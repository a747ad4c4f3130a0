"""One agent process and its conversation. No other part of the host names ACP's methods."""
