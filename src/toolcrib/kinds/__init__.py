"""The ways to declare a tool. Each kind turns a document into `Declaration`s."""
