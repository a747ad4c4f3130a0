"""All that needs IPython: magics, references, display, and running the agent's code."""
