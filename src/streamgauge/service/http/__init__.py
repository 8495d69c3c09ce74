"""The HTTP server of ``streamgauge serve``."""
