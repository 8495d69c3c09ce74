"""The criteria for index columns."""

import numpy as np
import pytest

from streamgauge.tabular.index_columns import (
    IndexKind,
    has_unseen_categories,
    infer_index_kind,
    is_identifier_column,
    is_ordered_sequence,
)

ROW_INDICES = np.arange(300.0)
SHUFFLED = np.random.default_rng(0).permutation(ROW_INDICES)


@pytest.mark.parametrize(
    ("name", "values", "expected_kind", "is_ordered"),
    [
        ("n", ROW_INDICES, IndexKind.ROW_NUMBER, True),
        ("time", ROW_INDICES / 4, IndexKind.TIMESTAMP, True),
        ("logged", 1.7e9 + ROW_INDICES // 2, IndexKind.TIMESTAMP, True),
        ("customerID", SHUFFLED, IndexKind.IDENTIFIER, False),
        ("price", ROW_INDICES / 4, None, True),
        ("price", -ROW_INDICES, None, True),
        ("price", ROW_INDICES.reshape(-1, 2)[:, ::-1].ravel(), None, True),
        ("price", SHUFFLED, None, False),
        ("hour", ROW_INDICES % 24, None, False),
        ("year", 2011 + ROW_INDICES // 100, None, False),
    ],
)
def test_numeric_columns(name, values, expected_kind, is_ordered):
    assert infer_index_kind(name, values) is expected_kind
    assert is_ordered_sequence(values) is is_ordered


def test_identifier_name_lowers_the_required_distinct_fraction():
    strings = [f"k{i % 200}" for i in range(300)]
    assert is_identifier_column("order_id", strings)
    assert not is_identifier_column("city", strings)


def test_unseen_categories_require_at_least_five_categories():
    assert has_unseen_categories(ROW_INDICES // 30)
    assert not has_unseen_categories(ROW_INDICES // 150)
    assert not has_unseen_categories(ROW_INDICES % 10)
