import numpy as np

from streamgauge.estimators.encoder import NumericEncoder


def test_transform_imputes_selected_columns_and_appends_indicators():
    encoder = NumericEncoder({1: np.array([2.0, 0.0])}, np.array([True, True, False]))
    encoder.update_means(np.array([[1.0, 0, 5], [np.inf, 2, 5]]))
    encoder.update_means(np.array([[4.0, 1, 5]]))
    rows = np.array([[np.nan, 0, np.inf], [7, 2, 8], [-np.inf, 1, np.nan], [0, np.nan, 0]])
    expected = [[2.5, np.nan, 0, 1], [7, 8, 1, 0], [2.5, np.nan, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_array_equal(encoder.transform(rows), expected)
