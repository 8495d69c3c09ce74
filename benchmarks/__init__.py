"""Speed benchmarks and long simulations. Run ``python -m benchmarks --help``."""
