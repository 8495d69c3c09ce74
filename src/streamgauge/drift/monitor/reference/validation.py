"""Validation of a reference dataset, and the number of rows that a monitor requires."""

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.index_columns import describe_index_columns, find_index_columns
from streamgauge.drift.monitor.reference.autocorrelation import MIN_DISJOINT_WINDOWS
from streamgauge.drift.monitor.reference.dependence import CALIBRATION_ROWS
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.scores import MAX_CORRELATED_COLUMNS
from streamgauge.drift.monitor.reference.signals import PHI
from streamgauge.errors import InputError, format_names
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.targets import MAX_MAGNITUDE

MIN_REFERENCE_ROWS = 50
_MAX_ROWS, _MAX_ELEMENTS, _MAX_COLUMNS = 200_000, 4_000_000, 2000

# The largest supported ratio of false_alarm_every to reference rows, by whether AR(1) is adequate.
_MAX_AR1_EXTRAPOLATION, _MAX_EMPIRICAL_EXTRAPOLATION = 200, 50
# The second ratio applies from CALIBRATION_ROWS. The same budget holds down to this many rows, and
# decreases quadratically below it.
_MIN_CALIBRATION_ROWS = 700
_MIN_EFFECTIVE_ROWS = 8
_MAX_UNEXPLAINED_TIME = 2  # an autocorrelation time, relative to that of the column's AR(1) model
_RATE_TOLERANCE = 2.5  # the documented bound on the false-alarm rate, relative to the budget


class ShortReferenceWarning(UserWarning):
    """The reference has too few rows to calibrate the requested false-alarm rate."""


def clip_values(rows: FloatArray) -> FloatArray:
    """Return a copy with infinities replaced by NaN, clipped so that no square overflows."""
    return np.where(np.isfinite(rows), np.clip(rows, -MAX_MAGNITUDE, MAX_MAGNITUDE), np.nan)


def prepare_reference(
    rows: FloatArray, schema: Schema, period: int | None
) -> tuple[FloatArray, list[int], tuple[str, ...]]:
    """Return the rows to fit on, the columns to monitor, and notes on what was excluded."""
    if schema.column_count > _MAX_COLUMNS:
        raise InputError(
            f"reference must have at most {_MAX_COLUMNS:,} columns, got {schema.column_count:,}."
        )
    notes, max_rows = [], min(_MAX_ROWS, _MAX_ELEMENTS // schema.column_count)
    if len(rows) > max_rows:
        notes.append(f"Fitted on the last {max_rows:,} of the reference's {len(rows):,} rows.")
    rows = clip_values(rows[-max_rows:])
    if period is not None and len(rows) < 2 * period:
        raise InputError(
            f"The reference is too short for period={period}: it has {len(rows):,} rows, but "
            f"{2 * period:,} are required and {MIN_DISJOINT_WINDOWS * period:,} recommended."
        )
    index_columns = find_index_columns(rows, schema.category_codes)
    names = [schema.columns[j] for j in index_columns]
    if len(index_columns) == schema.column_count:
        raise InputError(
            f"reference has no column to monitor: all of its columns ({format_names(names)}) "
            "appear to be timestamps, counters or identifiers."
        )
    if index_columns:
        notes.append(describe_index_columns(names))
    columns = [j for j in range(schema.column_count) if j not in index_columns]
    if sum(j not in schema.category_codes for j in columns) > MAX_CORRELATED_COLUMNS:
        notes.append(
            f"Correlations are monitored among the first {MAX_CORRELATED_COLUMNS} numeric columns."
        )
    return rows, columns, tuple(notes)


def check_reference_size(
    model: ReferenceModel, false_alarm_every: float, schema: Schema
) -> str | None:
    """Return a warning message if the reference is too short for the rate, otherwise None."""
    slowest = int(model.autocorrelation_times.argmax())
    name = schema.columns[model.get_input_index(slowest)]
    required_rows, reason = max(
        (model.row_count, ""),
        (
            _MIN_EFFECTIVE_ROWS * model.autocorrelation_times[slowest],
            f", and column {name!r} is strongly autocorrelated",
        ),
        (MIN_DISJOINT_WINDOWS * (model.period or 0), f", and the period is {model.period}"),
    )
    usable_rows = model.row_count**2 / required_rows
    if model.is_ar1_adequate:
        supported_budget = _MAX_AR1_EXTRAPOLATION * usable_rows
    else:
        supported_budget = _MAX_EMPIRICAL_EXTRAPOLATION * max(usable_rows, CALIBRATION_ROWS)
        supported_budget *= min(usable_rows / _MIN_CALIBRATION_ROWS, 1) ** 2
    if false_alarm_every <= _RATE_TOLERANCE * supported_budget:
        return None
    return (
        f"The reference is too short to calibrate one false alarm in {false_alarm_every:,.0f} "
        f"rows. It has {model.row_count:,} rows{reason}, so it supports about one in "
        f"{float(f'{supported_budget:.2g}'):,.0f}. Use a longer reference."
    )


def estimate_relearn_rows(model: ReferenceModel) -> int:
    """Return the row count for a new reference, which is at most that of ``model``."""
    min_rows = 500 if model.is_ar1_adequate else max(1000, 20 * (model.period or 0))
    phi = model.signal_model.parameters[:, PHI].clip(min=0)
    # A short reference would miss weak memory, and its false alarms would lead to further ones.
    if (model.autocorrelation_times * (1 - phi) / (1 + phi)).max() > _MAX_UNEXPLAINED_TIME:
        min_rows = max(min_rows, CALIBRATION_ROWS)
    max_time = round(float(model.autocorrelation_times.max()))
    return min(model.row_count, max(min_rows, 100 * max_time))
