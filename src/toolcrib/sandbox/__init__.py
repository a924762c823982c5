"""Where a tool's code and its I/O are confined."""
