"""A learner that is reset when a drift detector raises an alarm on its errors."""
