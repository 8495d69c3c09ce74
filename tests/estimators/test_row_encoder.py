from datetime import date

from streamgauge.estimators.row_encoder import MAX_INDICATORS, MAX_KEYS, RowEncoder


def test_new_key_is_encoded_and_dates_are_omitted():
    encoder = RowEncoder()
    for row in ({"a": 1}, {"a": 3, "b": "x", "t": date(2024, 1, 1)}, {"b": "y"}):
        encoder.update(row)
    assert encoder.transform({"a": None, "b": "x"}) == {"a": 2, "b#0": 1, "b#1": 0}


def test_rare_key_is_not_imputed():
    encoder = RowEncoder()
    for index in range(50):
        encoder.update({"length": 2, f"word{index}": 1})
    assert encoder.transform({"word3": 1}) == {"length": 2, "word3": 1}


def test_frequent_category_gets_an_indicator_in_bounded_memory():
    encoder = RowEncoder()
    for index in range(10_000):
        encoder.update({"sku": f"old{index}", f"key{index}": 1})
    for category in "AB" * 20:
        encoder.update({"sku": category})
    first, second = (encoder.transform({"sku": category}) for category in "AB")
    assert first != second
    assert (len(first), sum(first.values()), sum(second.values())) == (MAX_INDICATORS, 1, 1)
    assert len(encoder.assignments["sku"].counts) < 1024
    assert len(encoder.sums) == MAX_KEYS
