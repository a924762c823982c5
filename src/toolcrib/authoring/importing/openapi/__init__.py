"""Turns an OpenAPI description into draft contracts."""
