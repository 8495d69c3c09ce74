"""Correctly rounded conversion of decimal numbers to float64."""

from fractions import Fraction

import numpy as np

from streamgauge.core.jit import inlined, not_inlined
from streamgauge.data.formats.scanning.byte_access import Bytes, get_byte
from streamgauge.data.parsing.values import MAX_EXACT_DIGITS

PLUS, MINUS, ZERO, NINE, _LOWER_E = b"+-09e"
_LOWER_CASE_BIT = 32

_MAX_EXPONENT = 280  # no intermediate product overflows, and underflow is within the error bound
_MAX_EXACT_EXPONENT = 22
_MAX_DIGITS, _MAX_EXPONENT_DIGITS = 19, 4
_MAX_EXACT_MANTISSA = np.uint64(2**53)
_MANTISSA_MASK = np.uint64(2**60 - 1)  # keeps any 18 digits, and prevents overflow
_SIGNS = np.array([1.0, -1.0])  # a lookup, because a branch on the sign is unpredictable
_RELATIVE_ERROR_BOUND = 2.0**-90

# Each power of ten is the sum of a float and its residual, to about 106 bits.
_exact_powers = [Fraction(10) ** k for k in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)]
_POWERS = np.array([float(power) for power in _exact_powers])
_RESIDUALS = np.array([float(power - Fraction(float(power))) for power in _exact_powers])


@inlined
def scan_decimal(data: Bytes, position: int, mark: int) -> tuple[float, int, bool]:
    """Return the number at ``position``, the position after it, and whether it is only digits.

    ``mark`` is the byte of the decimal mark. The value equals that of `float`, or is NaN if the
    syntax is invalid, there are more than 19 significant digits, or the rounding is undecided.
    """
    first = get_byte(data, position)
    start = position + ((first == MINUS) | (first == PLUS))
    mantissa, position = _append_digits(data, start, np.uint64(0))
    digit_count, fraction_length, integer_stop = position - start, 0, position
    if get_byte(data, position) == mark:
        mantissa, position = _append_digits(data, position + 1, mantissa)
        fraction_length = position - integer_stop - 1
        digit_count += fraction_length
    has_exponent = get_byte(data, position) | _LOWER_CASE_BIT == _LOWER_E
    if 0 < digit_count <= MAX_EXACT_DIGITS and not has_exponent:
        # Both operands are exact, so the quotient is correctly rounded (Clinger, 1990).
        value = float(np.int64(mantissa)) / _POWERS[np.uint64(_MAX_EXPONENT + fraction_length)]
    else:
        is_valid, exponent = digit_count > 0, 0
        if digit_count > _MAX_DIGITS:
            is_valid = digit_count - _count_leading_zeros(data, start, mark) <= _MAX_DIGITS
        if has_exponent:
            sign = get_byte(data, position + 1)
            start = position + 1 + ((sign == MINUS) | (sign == PLUS))
            magnitude, position = _append_digits(data, start, np.uint64(0))
            is_valid = is_valid and 0 < position - start <= _MAX_EXPONENT_DIGITS
            exponent = int(np.int64(magnitude & _MANTISSA_MASK)) * (-1 if sign == MINUS else 1)
        value = _scale_mantissa(mantissa, exponent - fraction_length) if is_valid else np.nan
    return value * _SIGNS[np.uint64(first == MINUS)], position, position == integer_stop


@inlined
def _append_digits(data: Bytes, position: int, number: np.uint64) -> tuple[np.uint64, int]:
    """Return ``number`` followed by the digits, if 19 at most in all, and the next position."""
    digit = get_byte(data, position) ^ ZERO
    while digit <= 9:
        number = (number & _MANTISSA_MASK) * np.uint64(10) + np.uint64(digit)
        position += 1
        digit = get_byte(data, position) ^ ZERO
    return number, position


@inlined
def _count_leading_zeros(data: Bytes, position: int, mark: int) -> int:
    """Count the zeros before the first other digit, on both sides of one decimal ``mark``."""
    start, mark_count = position, 0
    while get_byte(data, position) == ZERO or (get_byte(data, position) == mark and not mark_count):
        mark_count += get_byte(data, position) == mark
        position += 1
    return position - start - mark_count


@not_inlined
def _scale_mantissa(mantissa: np.uint64, exponent: int) -> float:
    """Return ``mantissa * 10**exponent``, or NaN if it is too close to a rounding boundary.

    The product is computed in double-double arithmetic (Dekker, 1971), to about 100 bits.
    """
    if abs(exponent) > _MAX_EXPONENT:
        return np.nan
    if mantissa <= _MAX_EXACT_MANTISSA and -_MAX_EXACT_EXPONENT <= exponent <= 0:
        return float(np.int64(mantissa) / _POWERS[_MAX_EXPONENT - exponent])
    low_bits = mantissa & np.uint64(2**11 - 1)
    high, low = float(mantissa - low_bits), float(low_bits)  # both are exact
    factor = high + low
    if exponent == 0:
        return factor
    power, residual = _POWERS[_MAX_EXPONENT + exponent], _RESIDUALS[_MAX_EXPONENT + exponent]
    product = factor * power
    (a, b), (c, d) = _split_float(factor), _split_float(power)
    product_error = a * c - product + a * d + b * c + b * d
    correction = product_error + (factor * residual + (low - (factor - high)) * power)
    margin = product * _RELATIVE_ERROR_BOUND
    lower, upper = product + (correction - margin), product + (correction + margin)
    return float(lower) if lower == upper else np.nan


@inlined
def _split_float(value: float) -> tuple[float, float]:
    """Return two floats of at most 26 bits whose sum is ``value``."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
