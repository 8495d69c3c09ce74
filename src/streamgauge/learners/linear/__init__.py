"""Linear regressors and classifiers."""
