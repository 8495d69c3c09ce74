"""Conversion of window alarms and of the checks' faults to measured changes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Change
from streamgauge.drift.monitor.attribution import Attribution, attribute_alarm
from streamgauge.drift.monitor.checks.check_set import FEED_ROW, MISSING_RUN, CheckSet, Fault
from streamgauge.drift.monitor.measurement import UNNAMED_CATEGORY, measure_change
from streamgauge.drift.monitor.onset import (
    estimate_rare_event_duration,
    estimate_shift_duration,
    select_baseline_rows,
)
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.scores import LEVEL, MISSING_RATE, SPREAD
from streamgauge.drift.monitor.window_sums import ALARM_WINDOW, WindowSums
from streamgauge.tabular.schema import Schema


class Finding(NamedTuple):
    """A change that began ``duration`` rows ago. The last two fields define its recovery test."""

    change: Change
    duration: int
    is_fault: bool  # whether a check found it
    attribution: Attribution
    shift: float
    window_length: int


def diagnose_window_alarm(
    model: ReferenceModel,
    sums: WindowSums,
    reference: FloatArray,
    recent_rows: FloatArray,
    schema: Schema,
) -> list[Finding]:
    """Return the findings of the alarm that ``sums`` describes, most significant first."""
    window_length = int(model.window_lengths[sums.counters[ALARM_WINDOW]])
    attributions = attribute_alarm(model, sums.threshold_ratios, recent_rows[-window_length:])
    duration, baseline_rows = window_length, reference
    exceeds_history = window_length > len(recent_rows)
    if not exceeds_history:
        k = _select_onset_score(model, sums, attributions[0].score)
        if rare_duration := estimate_rare_event_duration(
            model, k, reference, recent_rows, window_length
        ):
            duration = rare_duration
            # A short interval without a rare event must not count as a recovery.
            window_length = max(window_length, duration)
        else:
            duration = estimate_shift_duration(model, k, sums.shifts[k], recent_rows, window_length)
        if (same_phase := select_baseline_rows(model, recent_rows, duration)) is not None:
            baseline_rows = same_phase

    findings, changed_rows = [], recent_rows[-duration:]
    for attribution in attributions:
        shift = float(sums.shifts[attribution.score])
        change = measure_change(
            model, sums.threshold_ratios, attribution, schema, baseline_rows, changed_rows
        )
        if exceeds_history:
            change = _infer_size(model, reference, change, attribution, shift)
        findings.append(Finding(change, duration, False, attribution, shift, window_length))
    return findings


def compute_threshold_ratios(
    model: ReferenceModel, sums: WindowSums, thresholds: FloatArray, rows: FloatArray
) -> FloatArray:
    """Return each score's absolute shift in ``rows``, divided by its threshold."""
    scores, signals = model.scores, sig.compute_signals(model.signal_model, rows)
    pairs = zip(scores.left_signal, scores.right_signal, strict=True)
    means = np.array([signals[left] @ signals[right] for left, right in pairs]) / len(rows)
    shifts = means - sums.means
    window = max(int(np.searchsorted(model.window_lengths, len(rows), "right")) - 1, 0)
    variance_ratio = model.window_lengths[window] * (1 / len(rows) + 1 / model.row_count)
    limits = np.where(shifts > 0, *thresholds[:, window]) * math.sqrt(variance_ratio)
    ratios: FloatArray = np.abs(shifts) / (limits + sums.margins)
    return ratios


def diagnose_unreported_changes(
    model: ReferenceModel,
    sums: WindowSums,
    reference: FloatArray,
    rows: FloatArray,
    schema: Schema,
) -> list[Change]:
    """Compare ``rows``, which are about to replace ``reference``, with it in each tested score.

    This is a single test that follows an event, so it reports ratios below 1, as an alarm does.
    """
    ratios = compute_threshold_ratios(model, sums, sums.thresholds, rows)
    return [
        measure_change(model, ratios, attribution, schema, reference, rows)
        for attribution in attribute_alarm(model, ratios, rows)
    ]


def _select_onset_score(model: ReferenceModel, sums: WindowSums, score: int) -> int:
    """Return ``score``, or its column's level score if both raised the alarm, as it is sharper."""
    scores = model.scores
    is_level = scores.has_role(LEVEL, sig.INNOVATION) & (
        scores.first_column == scores.first_column[score]
    )
    if (
        scores.has_role(SPREAD, sig.MAGNITUDE)[score]
        and (sums.threshold_ratios[is_level] > 1).any()
    ):
        return int(is_level.argmax())
    return score


def _infer_size(
    model: ReferenceModel,
    reference: FloatArray,
    change: Change,
    attribution: Attribution,
    shift: float,
) -> Change:
    """Derive a level change's size from its score, for a window longer than the history."""
    k = attribution.score
    is_linear = model.scores.kind[k] == LEVEL and model.scores.role[k] != sig.EXCEEDANCE
    if not is_linear or change.kind != "level":
        return change
    values = reference[:, model.get_input_index(attribution.columns[0])]
    size = shift / model.unit_shifts[k] * values[np.isfinite(values)].std()
    return replace(change, after=change.before + float(size))


def diagnose_fault(
    model: ReferenceModel,
    checks: CheckSet,
    fault: Fault,
    reference: FloatArray,
    recent_rows: FloatArray,
    schema: Schema,
) -> Finding:
    """Measure ``fault`` in ``recent_rows``."""
    duration = int(checks.counters[FEED_ROW]) - fault.onset
    index, scores = model.get_input_index(fault.column), model.scores
    before, after = reference[:, index], recent_rows[-duration:, index]
    check = checks.get_check(fault.check)
    change = Change((schema.columns[index],), *check.measure_fault(fault.column, before, after))
    if change.kind == "stuck" and index in schema.category_codes:
        category = dict(enumerate(schema.category_codes[index])).get(
            int(change.after), UNNAMED_CATEGORY
        )
        frequency = float((before == change.after).mean())
        change = replace(change, before=frequency, after=1.0, category=category)
    # The column's first score of that type decides, with the check, when the fault has ended.
    is_own_score = scores.first_column == fault.column
    score = np.argmax(
        is_own_score * (1 + ((scores.kind == MISSING_RATE) == (fault.check == MISSING_RUN)))
    )
    return Finding(change, duration, True, Attribution(int(score), (fault.column,)), math.inf, 1)


def merge_findings(findings: list[Finding], faults: list[Finding]) -> list[Finding]:
    """Combine the ``findings`` of a window alarm with ``faults``, most significant first.

    A column gets one finding. A sustained fault takes precedence, and an excursion does not.
    """
    excursions = [fault for fault in faults if fault.change.kind in ("spike", "level")]
    merged = [fault for fault in faults if fault not in excursions]
    fault_columns = {fault.attribution.columns[0] for fault in merged}
    merged += [f for f in findings if fault_columns.isdisjoint(f.attribution.columns)]
    columns = {finding.attribution.columns for finding in merged}
    return merged + [fault for fault in excursions if fault.attribution.columns not in columns]
