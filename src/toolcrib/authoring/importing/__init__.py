"""Turns existing APIs and MCP servers into draft contracts."""
