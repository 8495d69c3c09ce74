"""Kernel compilation, and the numerical building blocks that the algorithms share."""
