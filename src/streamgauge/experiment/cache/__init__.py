"""The result store and its cache keys."""
