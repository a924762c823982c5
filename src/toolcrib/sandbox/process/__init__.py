"""Starts processes, holds them to a boundary, and ends all that they start."""
