"""Figures that several report pages use."""
