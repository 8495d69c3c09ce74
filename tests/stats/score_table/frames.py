"""Helpers for tests of score tables."""


def convert_to_long(wide):
    """Return a frame with the columns dataset, model and value."""
    return wide.rename_axis("dataset").reset_index().melt("dataset", var_name="model")


def extract_test_results(verdict):
    """Return the dataset count, the mean ranks and the test results, without the effect sizes."""
    return verdict.datasets, verdict.mean_ranks, verdict.friedman, [p[:8] for p in verdict.pairs]
