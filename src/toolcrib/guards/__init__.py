"""Limits that hold across calls."""
