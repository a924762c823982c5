"""Pure decisions: each gives a verdict and a stable reason, and does no I/O."""
