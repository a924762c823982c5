"""Untrusted JavaScript, run by QuickJS inside WebAssembly."""
