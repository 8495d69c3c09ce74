"""Parsing of score tables in wide and long layouts."""
