"""Compiled parsers for regular chunks of text. They import numba, so import them lazily.

A scanner either returns what the format's Python parser would, or rejects the chunk. Its input ends
with a line feed, at which every loop stops, so the kernels need no other bounds check.
"""
