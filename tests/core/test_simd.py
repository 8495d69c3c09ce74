import numba
import numpy as np
import pytest

from streamgauge.core import simd
from streamgauge.core.jit import compiled

pytestmark = pytest.mark.kernel


def apply_operations(values, count, out):
    a, b = simd.load_lanes(values, 0, count), simd.load_lanes(values, 4, simd.LANES)
    results = (
        (a + b) * 2 - 1 / b,
        simd.multiply_add(a, 3.0, b),
        simd.compute_square_roots(abs(b)),
        simd.select_lanes((a != b) & (a <= 1), a, -7.0),
        simd.select_lanes((a == a) & (b >= 2), b, simd.broadcast(b[1])),
        simd.min_lanes(simd.max_lanes(a, 0.5), b),
        simd.sum_vectors(b, b * b, b + 1, a),
    )
    for i in range(len(results)):
        simd.store_lanes(out[i], 0, count, results[i])
    return simd.has_any_lane(a == 0, count)


apply_compiled_operations = compiled(apply_operations)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 9])
def test_compiled_operations_match_numpy(count):
    values = np.array([1.0, np.nan, -2.5, 0.0, 3.0, 2.0, -2.5, 0.25])
    actual, expected = np.full((2, 7, 5), 99.0)
    assert apply_compiled_operations(values, count, actual) == (count >= 4)
    assert apply_operations(values, count, expected) == (count >= 4)
    np.testing.assert_allclose(actual, expected, rtol=1e-15)
    assert (actual[:, min(count, 4) :] == 99).all()


def test_bounds_check_covers_only_the_requested_lanes():
    load_first = numba.njit(boundscheck=True)(lambda x, count: simd.load_lanes(x, 1, count)[0])
    assert load_first(np.arange(4.0), 3) == 1
    with pytest.raises(IndexError):
        load_first(np.arange(4.0), 4)
