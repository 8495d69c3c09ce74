"""The pool that discovers concepts and trains its members online."""
