"""The one guarded HTTP client that serves every kind of tool."""
