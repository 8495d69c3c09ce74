"""Streaming conversion of a file to tables."""
