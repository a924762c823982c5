"""The work around serving tools: import, check, test, publish, grant and review."""
