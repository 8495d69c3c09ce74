"""One report page for each result type."""
