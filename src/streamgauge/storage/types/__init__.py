"""The schemas of the built-in stored types, one table for each part of the library."""
