"""Prometheus metrics of the commands that run continuously."""
