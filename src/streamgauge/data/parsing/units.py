"""The units that are recognized without repetition, and exact conversions between them."""

from fractions import Fraction

# The size of each unit, in the smallest unit of its quantity. Units with several meanings are
# absent: 'm' is a meter, a minute or a million, and 'MB' is 10**6 or 2**20 bytes.
_QUANTITIES = [
    {"ns": 1, "us": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "sec": 10**9}
    | {"min": 60 * 10**9, "h": 3600 * 10**9, "hr": 3600 * 10**9},
    {"mg": 1, "g": 10**3, "kg": 10**6},
    {"mm": 1, "cm": 10, "km": 10**6},
    {"ml": 1, "mL": 1, "cl": 10, "l": 10**3},
    {"Wh": 1, "kWh": 10**3, "MWh": 10**6, "GWh": 10**9},
    {"W": 1, "kW": 10**3, "MW": 10**6, "GW": 10**9},
    {"mV": 1, "V": 10**3, "kV": 10**6},
    {"Hz": 1, "kHz": 10**3, "MHz": 10**6, "GHz": 10**9},
    {"Pa": 1, "hPa": 10**2, "mbar": 10**2, "kPa": 10**3, "bar": 10**5},
    {"KiB": 1, "MiB": 2**10, "GiB": 2**20, "TiB": 2**30},
]

KNOWN_UNITS = frozenset(
    [
        *"%$€£¥₹",
        "°C",
        "°F",
        "m",
        "kB",
        "KB",
        "MB",
        "GB",
        "TB",
        "lb",
        "oz",
        "mi",
        "ft",
        "mph",
        "km/h",
    ]
).union(*_QUANTITIES)


def convert_unit(number: float, unit: str, target_unit: str) -> float | None:
    """Return ``number`` in ``target_unit``, or None if there is no unambiguous conversion.

    >>> convert_unit(1.5, "s", "ms"), convert_unit(30, "$", "€")
    (1500.0, None)
    """
    for sizes in _QUANTITIES:
        if unit in sizes and target_unit in sizes:
            ratio = Fraction(sizes[unit], sizes[target_unit])
            return number * ratio.numerator / ratio.denominator
    return None
