"""The pool with one member for each known concept."""
