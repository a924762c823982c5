"""Hands a runtime's tools to agent frameworks. Calls still take the pipeline."""
