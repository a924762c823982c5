"""Plain values and protocols that every other layer shares."""
