"""Downsampling histograms, compared with a row-by-row oracle."""

import numpy as np
import pytest

from streamgauge.core.histogram import add_to_bins, downsample_bins

BIN_COUNT = 8


def compute_naive_histogram(rows, initial_width):
    bin_width = initial_width
    while len(rows) > BIN_COUNT * bin_width:
        bin_width *= 2
    bins = np.zeros((BIN_COUNT, *rows.shape[1:]))
    for index, row in enumerate(rows):
        bins[index // bin_width] += row
    return bins, bin_width


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("initial_width", [1, 3])
@pytest.mark.parametrize(
    ("value_dtype", "bin_dtype"), [(bool, float), (np.int64, np.int64), (float, float)]
)
def test_matches_the_oracle_after_every_batch(axis, initial_width, value_dtype, bin_dtype):
    rows = np.random.default_rng(0).integers(0, 4, (500, 2, 3)).astype(value_dtype)
    bins = np.zeros((BIN_COUNT, 2, 3), bin_dtype).swapaxes(0, axis).copy()
    bin_width, start = initial_width, 0
    for stop in [0, 1, 8, 9, 9, 16, 17, 24, 25, 300, 301, 500]:
        bins, bin_width = downsample_bins(bins, bin_width, stop, axis)
        add_to_bins(bins, bin_width, start, rows[start:stop].swapaxes(0, axis), axis)
        expected_bins, expected_width = compute_naive_histogram(rows[:stop], initial_width)
        assert (bin_width, bins.dtype) == (expected_width, bin_dtype)
        np.testing.assert_array_equal(bins.swapaxes(0, axis), expected_bins)
        start = stop


@pytest.mark.parametrize(("bin_count", "bin_width"), [(0, 1), (3, 1), (4, 0), (4, -1)])
def test_invalid_state_is_rejected(bin_count, bin_width):
    with pytest.raises(ValueError, match=f"bin_width={bin_width}"):
        downsample_bins(np.zeros(bin_count), bin_width, row_count=10)


def test_rows_beyond_the_last_bin_are_rejected():
    with pytest.raises(ValueError, match="do not cover 9 rows"):
        add_to_bins(np.zeros(4), bin_width=2, first_row=8, values=np.ones(1))
