"""The learner protocol, and its implementation for third-party estimators."""
