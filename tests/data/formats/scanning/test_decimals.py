"""The compiled number parser agrees with `float` to the last bit."""

import math
import random
import struct
from decimal import Decimal

import numpy as np
import pytest

from streamgauge.data.formats.scanning.delimited import scan_delimited
from streamgauge.data.formats.source import BlockRequest


def scan_numbers(cells):
    """Return the value of each cell, or NaN where the scanner leaves it to Python."""
    # One cell per column, so that no column has too many distinct markers.
    columns = range(len(cells))
    request = BlockRequest(columns, frozenset(columns), ".", frozenset(map(str.lstrip, cells)))
    values = scan_delimited((",".join(cells) + "\n").encode(), (1, len(cells)), request)
    return np.concatenate([*values.values()])


def assert_exact(cells, min_parsed_fraction):
    actual = scan_numbers(cells)
    is_parsed = ~np.isnan(actual)
    expected = np.array([float(cell) for cell in np.array(cells)[is_parsed]])
    assert actual[is_parsed].tobytes() == expected.tobytes()
    assert is_parsed.mean() >= min_parsed_fraction


@pytest.mark.kernel
@pytest.mark.parametrize("template", ["{!r}", "{:.18e}", "{:.6f}", "{:+.15G}", "{:.0f}"])
def test_common_formats_are_exact(template):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-12, 12, size=2000)
    assert_exact([template.format(value) for value in values.tolist()], 1)


def test_random_digits_and_exponents_are_exact():
    rng = random.Random(0)
    cells = [
        f"{rng.randrange(10 ** rng.randint(1, 21))}e{rng.randint(-330, 310)}" for _ in range(50_000)
    ]
    assert_exact(cells, 0.75)


def test_numbers_at_and_near_rounding_boundaries_are_exact():
    rng, cells = random.Random(0), []
    for _ in range(10_000):
        (value,) = struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))
        for lower in (value, rng.uniform(2**49, 2**63)):
            midpoint = (Decimal(lower) + Decimal(math.nextafter(lower, math.inf))) / 2
            cells += [f"{midpoint:.18e}", f"{midpoint:.17e}"]
    assert_exact(cells, 0.4)


@pytest.mark.kernel
def test_every_accepted_cell_is_valid():
    rng = random.Random(0)
    cells = ["".join(rng.choices("0019+-..eE _x", k=rng.randint(0, 6))) for _ in range(3000)]
    assert_exact(cells, 0.1)


@pytest.mark.kernel
@pytest.mark.parametrize("marker_count", [0, 15, 16, 40])
def test_invalid_cell_after_many_markers_is_not_a_missing_value(marker_count):
    markers = [f"missing {index}" for index in range(marker_count)]
    cells = ["1.5", *markers, "invalid"]
    request = BlockRequest([0], frozenset([0]), ".", frozenset(markers))
    content = "".join(f"{cell}\n" for cell in cells).encode()
    assert list(scan_delimited(content, (len(cells), 1), request)[0]) == cells
