"""Conversion of the Arrow arrays of a Parquet file to cells.

pyarrow imports pandas, if it is installed, for `to_numpy` and for any Python scalar that is passed
to it. That takes longer than reading most files, so this module uses neither.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
lazy from zoneinfo import ZoneInfo

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from streamgauge.array_types import FloatArray
from streamgauge.data.formats.source import DeclaredType
from streamgauge.data.parsing.cells import Cells, EncodedCells
from streamgauge.data.parsing.values import MAX_EXACT_INTEGER, NULL_CELL

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS_PER_INTERVAL_FIELD = (30 * 86_400, 86_400, 0.001)  # months, days and milliseconds


class Conversion(NamedTuple):
    declared_type: DeclaredType
    convert: Callable[[Any], Cells]


def choose_conversion(data_type: Any, is_categorical: bool, is_interval: bool) -> Conversion:
    """Return the conversion of arrays of ``data_type``.

    ``is_interval`` marks Parquet's INTERVAL type, which Arrow reads as 12 bytes.
    """
    types = pa.types
    if is_interval:
        return Conversion("number", _convert_intervals)
    if isinstance(data_type, pa.UuidType):
        return Conversion("text", _format_values)
    if types.is_dictionary(data_type) or isinstance(data_type, pa.BaseExtensionType):
        plain_type = getattr(data_type, "storage_type", None) or data_type.value_type
        declared_type, convert = choose_conversion(plain_type, is_categorical, is_interval)
        return Conversion(declared_type, lambda array: convert(array.cast(plain_type)))
    if types.is_nested(data_type):
        return Conversion("nested", _format_values)
    if types.is_duration(data_type):
        return Conversion("number", _convert_durations)
    if types.is_temporal(data_type):
        return Conversion("time", _format_times)
    if types.is_boolean(data_type):
        return Conversion("boolean", _convert_numbers)
    if types.is_integer(data_type):
        conversion = Conversion("integer", _convert_integers)
    elif types.is_floating(data_type):
        conversion = Conversion("number", _convert_numbers)
    elif types.is_decimal(data_type):  # a direct cast is not correctly rounded
        conversion = Conversion("number", lambda array: _convert_numbers(array.cast(pa.string())))
    else:
        conversion = Conversion("text", _encode_strings)
    return conversion._replace(declared_type="category") if is_categorical else conversion


def _convert_numbers(array: Any) -> FloatArray:
    """Return floats, with NaN for null."""
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    numbers = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    if not array.null_count:
        return numbers
    return np.where(np.from_dlpack(array.is_null().cast(pa.uint8())), np.nan, numbers)


def _convert_integers(array: Any) -> Cells:
    """Return floats, or strings if rounding could merge identifiers."""
    numbers = _convert_numbers(array)
    return _format_values(array) if (abs(numbers) >= MAX_EXACT_INTEGER).any() else numbers


def _convert_durations(array: Any) -> FloatArray:
    return _convert_numbers(array.view(pa.int64())) / _TICKS_PER_SECOND[array.type.unit]


def _convert_intervals(array: Any) -> FloatArray:
    fields = np.frombuffer(array.buffers()[1], "<u4", 3 * len(array), 12 * array.offset)
    seconds: FloatArray = fields.reshape(-1, 3) @ np.array(_SECONDS_PER_INTERVAL_FIELD)
    return np.where(_convert_numbers(array.is_null()), np.nan, seconds)


def _encode_strings(array: Any) -> Cells:
    # The cast also preserves the nulls of a string view, which would be encoded as empty strings.
    encoded = pc.dictionary_encode(array.cast(pa.large_binary()), null_encoding="encode")
    codes = np.from_dlpack(encoded.indices).astype(np.intp)
    return EncodedCells(_format_values(encoded.dictionary), codes)


def _format_values(array: Any) -> list[str]:
    return [NULL_CELL if value is None else _format_value(value) for value in array.to_pylist()]


def _format_value(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _format_times(array: Any) -> list[str]:
    """Return ISO 8601 text without trailing zeros, in the column's time zone if that is known."""
    unit, zone_name = getattr(array.type, "unit", "s"), getattr(array.type, "tz", None)
    text = (array.view(pa.timestamp(unit)) if zone_name else array).cast(pa.string())
    if unit != "s":
        text = pc.ascii_rtrim(pc.ascii_rtrim(text, characters="0"), characters=".")
    cells = _format_values(text)
    if not zone_name:
        return cells
    cells = [cell if cell == NULL_CELL else f"{cell}+00" for cell in cells]
    if zone_name == "UTC":
        return cells
    try:
        is_offset = zone_name[0] in "+-"
        zone = datetime.strptime(zone_name, "%z").tzinfo if is_offset else ZoneInfo(zone_name)
    except KeyError, OSError, ValueError:
        return cells
    for index, cell in enumerate(cells):
        with suppress(ValueError, OverflowError):  # null, or a year beyond 9999
            cells[index] = datetime.fromisoformat(cell).astimezone(zone).isoformat(" ")
    return cells
