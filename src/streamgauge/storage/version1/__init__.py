"""Migration from format version 1, which named modules, classes and attributes."""
