"""Load and faults against real servers. See docs/soak.md."""
