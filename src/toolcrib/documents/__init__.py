"""Reading and rewriting the files that users write, with positions for errors."""
