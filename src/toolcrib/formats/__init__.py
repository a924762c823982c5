"""The shapes in which models and clients see tools and results."""
