"""Blend: online stacking of several regressors."""
