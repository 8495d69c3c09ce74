"""Prediction intervals around any regressor."""
