"""Checks of single columns for pipeline faults. They need no model of the autocorrelation.

Each of `stuck`, `out_of_range`, `missing_run` and `spike` has a state that implements `base.Check`,
a function that fits it, and a kernel that takes one value and returns the onset of the column's
current fault. `check_set` runs them all, and reports each onset once.
"""
