"""Seeded simulations and real-data studies. Run one with ``python -m``."""
