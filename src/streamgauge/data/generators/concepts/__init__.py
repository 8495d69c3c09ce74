"""The standard concepts of the stream-learning literature, one per module."""
