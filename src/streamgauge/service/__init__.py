"""The streaming runtime: one loop that connects a source, a processor, sinks and a checkpoint."""
