"""Decoding of JSON Lines text to flat records."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from streamgauge.data.parsing.bad_rows import BadRowHandler

JsonRecord = dict[str, Any]

MAX_DEPTH = 100
"""The maximum nesting depth of objects and arrays in one line."""

_decoder = msgspec.json.Decoder(JsonRecord)


def parse_records(
    first_line: int, chunk: str, bad_rows: BadRowHandler
) -> tuple[list[JsonRecord], Sequence[int]]:
    """Return the record and line number of each non-blank line. Nested keys are joined by dots."""
    line_count = chunk.count("\n")
    if "[" not in chunk and chunk.count("{") == line_count:  # fast path: nothing is nested
        with suppress(msgspec.DecodeError, RecursionError):
            if len(records := _decoder.decode_lines(chunk)) == line_count:
                return records, range(first_line, first_line + line_count)
    records, line_numbers = [], []
    for line_number, line in enumerate(chunk.split("\n"), first_line):
        if not line.strip():
            continue
        try:
            record, problem = _decode_line(line), None
        except RecursionError:
            record, problem = {}, f"is nested deeper than the limit of {MAX_DEPTH} levels"
        except ValueError:
            record, problem = {}, "is not one complete JSON object, as JSON Lines requires"
        if problem:
            bad_rows.report_rows(line_number, f"Line {line_number} {problem}.")
        records.append(record)
        line_numbers.append(line_number)
        if bad_rows.fatal_error:
            break
    return records, line_numbers


def _decode_line(line: str) -> JsonRecord:
    try:
        record = _decoder.decode(line)
    except msgspec.DecodeError:  # Python writes NaN and Infinity, which strict JSON does not allow
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # raises for an unpaired surrogate
        if not isinstance(record, dict):
            raise ValueError(line) from None
    object_count = line.count("{")
    if object_count + line.count("[") > MAX_DEPTH:
        _check_depth(record)
    return _flatten_record(record) if object_count > 1 else record


def _check_depth(record: JsonRecord) -> None:
    level: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        children = chain.from_iterable(v.values() if type(v) is dict else v for v in level)
        level = [value for value in children if isinstance(value, dict | list)]
    if level:
        raise RecursionError


def _flatten_record(record: JsonRecord, prefix: str = "") -> JsonRecord:
    flattened: JsonRecord = {}
    for key, value in record.items():
        if type(value) is dict:
            flattened |= _flatten_record(value, f"{prefix}{key}.")
        else:
            flattened[prefix + key] = value
    return flattened
