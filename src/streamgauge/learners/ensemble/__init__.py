"""Ensembles of classifiers."""
