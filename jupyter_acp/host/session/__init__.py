"""One session: its agent's lifecycle, its turns, and what is done with a prompt."""
