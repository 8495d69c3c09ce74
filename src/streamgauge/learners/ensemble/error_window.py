"""A one-sided ADWIN test for an increase in a forest member's error rate."""

import math

from streamgauge.array_types import IntArray
from streamgauge.core.jit import inlined, not_inlined

BLOCK_ROWS = 32
MAX_BLOCKS = 128
"""A window is a ring buffer with the number of errors in each of this many blocks."""


@inlined
def add_error(window: IntArray, row_index: int, is_error: bool) -> None:
    """Count the outcome of the member's row ``row_index``."""
    block = row_index // BLOCK_ROWS % MAX_BLOCKS
    window[block] = (window[block] if row_index % BLOCK_ROWS else 0) + is_error


@not_inlined
def compute_p_value(window: IntArray, row_count: int) -> float:
    """Return the smallest ADWIN ``delta`` at which a suffix has more errors than the rest.

    ``row_count`` is a multiple of `BLOCK_ROWS`. With m = 1/n₀ + 1/n₁ and d = ln(2·ln(n)/delta), the
    bound is √(2·m·variance·d) + 2·m·d/3 (Bifet and Gavaldà 2007), which is solved here for d.
    """
    newest, block_count = row_count // BLOCK_ROWS - 1, min(row_count // BLOCK_ROWS, MAX_BLOCKS)
    total, recent, max_root = 0, 0, 0.0
    for block in range(block_count):
        total += window[block]
    n = block_count * BLOCK_ROWS
    variance = total / n * (1 - total / n)
    for age in range(block_count - 1):
        recent += window[(newest - age) % MAX_BLOCKS]
        recent_rows = (age + 1) * BLOCK_ROWS
        increase = recent / recent_rows - (total - recent) / (n - recent_rows)
        if increase > 0:
            m = 1 / recent_rows + 1 / (n - recent_rows)
            a, b = 2 * m / 3, math.sqrt(max(2 * m * variance, 0.0))
            max_root = max(max_root, (math.sqrt(b * b + 4 * a * increase) - b) / (2 * a))
    return 2 * math.log(n) * math.exp(-max_root * max_root)
