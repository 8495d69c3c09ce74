"""Anytime-valid comparison of models on one stream."""
