"""Units of the clock: three durations in seconds, and the hours of a week."""

HOUR, DAY, WEEK = 3600.0, 86_400.0, 604_800.0
HOURS_PER_WEEK = 168
