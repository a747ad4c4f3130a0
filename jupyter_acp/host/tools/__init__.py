"""The MCP server `jupyter`, which gives agents the kernel, the notebook and their delegates."""
