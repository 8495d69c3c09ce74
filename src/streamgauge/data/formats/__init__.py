"""One module per file format. Each converts a file to blocks of raw cells."""
