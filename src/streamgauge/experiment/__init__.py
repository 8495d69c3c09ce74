"""Comparison of learners on datasets: configuration, execution and result caching."""
