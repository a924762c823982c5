"""Change review: what a change does, who accepted it, and what a project enforces."""
