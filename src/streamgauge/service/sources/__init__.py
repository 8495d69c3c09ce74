"""Sources, which read a feed in batches and can resume from a position."""
