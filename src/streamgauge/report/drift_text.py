"""Text formatting of drift events."""

from collections.abc import Hashable, Sequence
from datetime import datetime

from streamgauge.drift.event import Change, Event, Resolution
from streamgauge.errors import format_names
from streamgauge.escaping import escape_single_line

_MAX_DETAILED_CHANGES = 4
_STATISTIC_NAMES = {
    "level": "mean",
    "spread": "standard deviation",
    "correlation": "correlation",
    "stuck": "stuck: from mean",
    "range": "out of range: mean",
    "spike": "spike: from mean",
}


def format_change(change: Change, has_group: bool = False) -> str:
    """Format a change's columns, its statistic, and the values before and after.

    >>> format_change(Change(("wind",), "level", 1000.25, 1000.75))
    "'wind' mean 1000.25 to 1000.75 (+0.5)"
    """
    names = " and ".join(map(repr, change.columns))
    if change.kind == "new_column":
        return f"{names} is a new column, which is not monitored"
    if change.kind == "new_group":
        return f"{names} has " + ("a new value" if change.category else "many more new values")
    if change.kind == "volume":
        return _format_volume(change, has_group)
    if change.kind == "stuck" and change.category is not None:
        return f"{names} stuck at category {change.category!r}"
    if change.kind in _STATISTIC_NAMES:
        # Use enough significant digits to show the difference.
        scale = max(abs(change.before), abs(change.after))
        digits = next((n for n in range(3, 12) if abs(change.size) * 10 ** (n - 2) >= scale), 12)
        values = f"{change.before:.{digits}g} to {change.after:.{digits}g} ({change.size:+.3g})"
        return f"{names} {_STATISTIC_NAMES[change.kind]} {values}"
    category = "rare categories" if change.category is None else f"category {change.category!r}"
    subject = "missing values" if change.kind == "missing" else category
    return f"{names} {subject} {change.before:.1%} to {change.after:.1%}"


def _format_volume(change: Change, has_group: bool) -> str:
    if has_group:
        prefix = "" if change.after else "silent: "
        return f"{prefix}share of the rows {100 * change.before:.3g}% to {100 * change.after:.3g}%"
    factor, unit = (1, "an hour") if change.before >= 0.5 else (24, "a day")
    before, after = (f"{float(f'{factor * x:.3g}'):,.12g}" for x in (change.before, change.after))
    prefix = "" if change.after else "outage: "
    return f"{prefix}rows {unit} {before} to {after}"


def format_time(time: datetime) -> str:
    """Format a time without trailing zero fields.

    >>> format_time(datetime(2024, 1, 31)), format_time(datetime(2024, 1, 31, 8, 30))
    ('2024-01-31', '2024-01-31 08:30')
    """
    if not (time.hour or time.minute or time.second or time.tzinfo):
        return time.date().isoformat()
    return time.isoformat(" ", "seconds" if time.second else "minutes")


def format_changes(event: Event) -> str:
    """Format all changes of an event as one line."""
    if event.kind == "volume" and len(event.changes) > 1:
        groups = format_names(change.category for change in event.changes)
        return escape_single_line(f"no rows from {len(event.changes):,} groups: {groups}")
    has_group = event.group is not None
    parts = [format_change(change, has_group) for change in event.changes[:_MAX_DETAILED_CHANGES]]
    omitted = [name for change in event.changes[_MAX_DETAILED_CHANGES:] for name in change.columns]
    if omitted:
        parts.append(f"also {format_names(omitted)}")
    if not parts and event.columns:
        parts.append(f"{event.kind} of {format_names(event.columns)}")
    return escape_single_line("; ".join(parts) or "no column identified")


def event_line(event: Event) -> str:
    """Format an event as one line, as the ``drift`` command prints it.

    Parameters
    ----------
    event : Event
        The event of any detector.

    Returns
    -------
    str
        The alarm row and the onset with their times, the group, the changes and the severity.

    Examples
    --------
    >>> event_line(Event(1015, 1000, changes=(Change(("load",), "missing", 0.0, 0.25),)))
    "Row 1,015: drift since about row 1,000: 'load' missing values 0.0% to 25.0% [warning]"
    """
    row, onset = _format_row(event.row, event.time), _format_row(event.onset, event.onset_time)
    changes = f"{format_changes(event)} [{event.severity}]"
    return f"Row {row}: drift since about row {onset}{_format_group(event.group)}: {changes}"


def format_resolution(resolution: Resolution, event: Event) -> str:
    """Format the ``resolution`` of ``event`` as one line."""
    return (
        f"Row {_format_row(resolution.row, resolution.time)}: {resolution.reason}: the "
        f"{event.kind} event{_format_group(event.group)} of row {event.row:,}."
    )


def _format_row(row: int, time: datetime | None) -> str:
    return f"{row:,} ({format_time(time)})" if time else f"{row:,}"


def _format_group(group: Hashable) -> str:
    return "" if group is None else escape_single_line(f" in group {group!r}")


def summarize_feed(
    event_count: int, row_count: int, was_changed: bool = False, changed: Sequence[Hashable] = ()
) -> str:
    """Summarize a run, given whether it began with changed columns and which are still changed.

    >>> summarize_feed(0, 900, True, ["a"])
    "No new drift in 900 rows, but still changed from before: 'a'."
    """
    scope = f"in {row_count:,} row{'s' * (row_count != 1)}"
    if event_count:
        return f"{event_count:,} drift event{'s' * (event_count > 1)} {scope}."
    if changed:
        return f"No new drift {scope}, but still changed from before: {format_names(changed)}."
    return f"No {'new ' * was_changed}drift {scope}."
