"""Read options, and parsing of cell values and column types."""
