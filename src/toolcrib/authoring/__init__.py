"""What a tool's author does before serving it: check, test, publish."""
