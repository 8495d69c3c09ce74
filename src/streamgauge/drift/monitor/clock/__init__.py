"""Everything that a monitor derives from the times of its rows.

- `time_index` maps feed rows to times, for events.
- `calendar` finds the columns that are functions of the time.
- `ticks` converts times to the seasonal phase.
- `profile` estimates the arrival rate at each hour of the week.
- `arrivals` is the kernel that measures the gaps between rows against that rate.
- `volume` reports outages and changes of rate.
- `fitting` creates that monitor from a reference.
"""
