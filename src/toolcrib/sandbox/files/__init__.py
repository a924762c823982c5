"""Files, checked where they are opened."""
