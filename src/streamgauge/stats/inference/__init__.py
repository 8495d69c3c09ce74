"""Hypothesis tests, intervals and multiple-comparison corrections."""
