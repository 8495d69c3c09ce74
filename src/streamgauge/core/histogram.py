"""Downsampling histograms: sums over consecutive rows of a stream, in constant memory.

The state is an array ``bins``, with an even number of bins along one axis, and an integer
``bin_width``; the caller owns both and counts the rows. Bin ``i`` covers the rows from
``i * bin_width`` up to ``(i + 1) * bin_width``. When the stream outgrows the array, adjacent
bins are merged in pairs and ``bin_width`` doubles.

A valid state has ``bin_width >= 1`` and ``row_count <= bins.shape[axis] * bin_width``.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def downsample_bins[T: np.number[Any]](
    bins: NDArray[T], bin_width: int, row_count: int, axis: int = 0
) -> tuple[NDArray[T], int]:
    """Merge adjacent bins until they cover ``row_count`` rows; return the bins and their width.

    The shape and dtype are kept. ``bins`` is not modified, and is returned itself if it already
    covers the rows.

    Examples
    --------
    >>> downsample_bins(np.array([1, 2, 3, 4]), bin_width=1, row_count=5)
    (array([3, 7, 0, 0]), 2)
    """
    bin_count = bins.shape[axis]
    if bin_width < 1 or bin_count < 2 or bin_count % 2:
        raise ValueError(
            f"bin_width={bin_width} must be positive, and the bin count ({bin_count}) "
            "positive and even."
        )
    while row_count > bin_count * bin_width:
        source, bins = bins.swapaxes(0, axis), np.zeros_like(bins)
        bins.swapaxes(0, axis)[: bin_count // 2] = source[0::2] + source[1::2]
        bin_width *= 2
    return bins, bin_width


def add_to_bins(
    bins: NDArray[Any], bin_width: int, first_row: int, values: NDArray[Any], axis: int = 0
) -> None:
    """Add ``values``, the consecutive rows from index ``first_row``, to their bins in place.

    ``values`` has the shape of ``bins`` except along ``axis``, where it has one entry per row.
    Call `downsample_bins` first, so that the bins cover these rows. ``bins`` may be a view.

    Examples
    --------
    >>> bins = np.zeros(4)
    >>> add_to_bins(bins, bin_width=2, first_row=1, values=np.array([1.0, 2.0, 3.0]))
    >>> bins
    array([1., 5., 0., 0.])
    """
    row_count = values.shape[axis]
    if not row_count:
        return
    first_bin, last_bin = first_row // bin_width, (first_row + row_count - 1) // bin_width
    if last_bin >= bins.shape[axis]:
        raise ValueError(
            f"{bins.shape[axis]} bins of bin_width={bin_width} do not cover "
            f"{first_row + row_count} rows."
        )
    offsets = np.arange(first_bin, last_bin + 1) * bin_width - first_row
    offsets[0] = 0
    sums = np.add.reduceat(values, offsets, axis=axis, dtype=bins.dtype)
    bins.swapaxes(0, axis)[first_bin : last_bin + 1] += sums.swapaxes(0, axis)
