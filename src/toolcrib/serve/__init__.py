"""Serving the catalog to clients."""
