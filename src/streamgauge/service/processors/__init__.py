"""Processors, which turn the rows of a feed into results."""
