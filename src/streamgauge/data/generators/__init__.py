"""Seeded synthetic streams."""
