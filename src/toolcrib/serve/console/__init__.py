"""The web console: pages rendered on the server, over the project's own operations."""
