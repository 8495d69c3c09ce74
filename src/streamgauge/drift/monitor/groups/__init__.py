"""Monitoring of many interleaved groups, such as devices or stores, under one budget.

- `labels` converts the values of the group column to indices.
- `cycles` subtracts each group's daily or weekly cycle.
- `signals` transforms a group's values to signals.
- `windows` tests each signal against the group's own history, with variances shared by all groups.
- `runs` limits the length of a run of equal values.
- `state` is the kernel that routes rows to groups, and finds the silent ones.
- `row_input` calls it for a single row.
- `diagnosis` measures an alarm, and decides whether it is common to the groups.
- `alarms` applies that to the kernel's alarms, and suspends the changed series.
- `engine` turns alarms into incidents, and relearns the changed columns.
- `membership` extends it to groups that appear or go silent.
- `fitting` creates the state from a reference.
"""
