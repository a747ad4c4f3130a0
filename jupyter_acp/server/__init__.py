"""The Jupyter server extension: thin adapters between Jupyter and the host."""
