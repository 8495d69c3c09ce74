"""The allocation of the false-alarm budget to the checks."""

from typing import Literal

type CheckName = Literal["windows", "spike", "missing_run", "stuck"]

# The range check has no share: its bounds are fixed, and far beyond the tested quantiles.
_SHARES: dict[CheckName, float] = {
    "windows": 0.6,
    "spike": 0.25,
    "missing_run": 0.1,
    "stuck": 0.05,
}


def allocate_rate(check: CheckName, false_alarm_every: float, test_count: int = 1) -> float:
    """Return the false alarms per row that each of the ``test_count`` tests of ``check`` may raise.

    >>> allocate_rate("spike", 1000, test_count=5)
    5e-05
    """
    return _SHARES[check] / false_alarm_every / test_count
