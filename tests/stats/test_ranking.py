"""Invariants of `rank`, its results on edge cases, and its error rates."""

import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgauge as sg
from streamgauge.stats.inference.posthoc import PROCEDURES
from tests.stats.simulation import NULL_GENERATORS, estimate_coverage, estimate_type_i_error_rates


def convert_to_columns(table):
    return {f"m{j}": column for j, column in enumerate(np.transpose(table))}


def generate_losses(dataset_count=14, model_count=5, seed=0):
    generator = np.random.default_rng(seed)
    return np.exp(generator.normal(0.6 * np.arange(model_count), 1, (dataset_count, model_count)))


@st.composite
def draw_tables(draw):
    """Few distinct scores and unequal variances, so that ties and ungrouped pairs are common."""
    n, k = draw(st.integers(2, 25)), draw(st.integers(2, 7))
    generator = np.random.default_rng(draw(st.integers(0, 10**6)))
    stds = generator.choice([0.1, 1, 6], k)
    table = (10 + generator.normal(generator.normal(0, 2, k), stds, (n, k))).round()
    table[generator.random((n, k)) < 0.02] = np.inf
    return table


def build_options(posthoc):
    return {"posthoc": posthoc, "control": "m0" if posthoc == "bonferroni-dunn" else None}


@pytest.mark.parametrize("posthoc", PROCEDURES)
@given(table=draw_tables(), seed=st.integers(0, 99))
def test_result_is_order_invariant_and_no_group_spans_significant_pair(posthoc, table, seed):
    table = table[:8, :3] if posthoc == "bayes" else table
    options = {**build_options(posthoc), "keep": -1}
    verdict = sg.rank(convert_to_columns(table), "lower", **options)
    generator = np.random.default_rng(seed)
    items = [*convert_to_columns(generator.permutation(table)).items()]
    shuffled = dict(items[j] for j in generator.permutation(len(items)))
    assert sg.rank(shuffled, "lower", **options).to_dict() == verdict.to_dict()
    json.dumps(verdict.to_dict(), allow_nan=False)

    ranks, grouped_pairs = verdict.mean_ranks, set()
    for group in verdict.groups:
        spanned = [m for m in ranks if ranks[group[0]] <= ranks[m] <= ranks[group[-1]]]
        assert not any(verdict.pair(*models).significant for models in combinations(spanned, 2))
        grouped_pairs |= set(map(frozenset, combinations(spanned, 2)))
    for pair in verdict.pairs:
        assert 0 < pair.p_raw <= pair.p * (1 + 1e-9) <= 1 + 1e-9
        assert pair.low <= pair.effect <= pair.high
        assert pair.wins + pair.ties + pair.losses == len(table)
        assert (
            pair.significant + (frozenset(pair[:2]) in grouped_pairs) + (pair in verdict.ungrouped)
            == 1
        )


@given(draw_tables())
def test_negating_scores_and_direction_preserves_test_results(table):
    lower, higher = sg.rank(table, "lower", keep=-1), sg.rank(-table, "higher")
    assert (lower.mean_ranks, lower.friedman) == (higher.mean_ranks, higher.friedman)
    assert [pair[:8] for pair in lower.pairs] == [pair[:8] for pair in higher.pairs]


@pytest.mark.parametrize("sign", [1, -1])
def test_ranking_follows_score_direction(sign):
    scores = {"C": [3 * sign] * 8, "A": [sign] * 8, "B": [2 * sign] * 8}
    verdict = sg.rank(scores, "lower" if sign > 0 else "higher")
    assert verdict.mean_ranks == {"A": 1, "B": 2, "C": 3}
    assert verdict.summary[-1] == "A is the best model."
    assert verdict.rank_intervals == {"A": (1, 1), "B": (2, 2), "C": (3, 3)}
    assert verdict.pair("B", "A").effect == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("better", "scale", "expected"),
    [
        ("lower", "auto", ("a", 0.25)),
        ("lower", "difference", ("a", -6)),
        ("higher", "auto", ("b", 6)),
        ("higher", "ratio", ("b", 4)),
    ],
)
def test_effect_uses_scale_and_sign_of_scores(better, scale, expected):
    pair = sg.rank({"a": [2] * 8, "b": [8] * 8}, better, scale=scale).pairs[0]
    assert (pair.better, pair.effect) == (expected[0], pytest.approx(expected[1]))


def test_failed_run_ranks_below_zero_score():
    pair = sg.rank({"a": [0.0] * 8, "b": [-np.inf] * 8}, "higher").pairs[0]
    assert (pair.better, pair.wins) == ("a", 8)
    pair = sg.rank({"a": [0, *[2] * 7], "b": [-np.inf] * 8}, "higher", scale="ratio").pairs[0]
    assert (pair.better, pair.wins) == ("a", 8)


def test_small_tables_have_exact_friedman_p_value():
    for losses in (generate_losses(model_count=2), generate_losses(dataset_count=3)):
        result = sg.rank(losses, "lower").friedman
        assert result.method == "exact"
        assert 0 < result.p <= 1


@pytest.mark.parametrize("posthoc", PROCEDURES)
def test_summary_does_not_claim_equality(posthoc):
    verdict = sg.rank(convert_to_columns(np.full((12, 3), 0.5)), "higher", **build_options(posthoc))
    assert {verdict.friedman.p, *(pair.p for pair in verdict.pairs)} == {1}
    assert "not evidence that the models are equal" in str(verdict)


def test_identical_scores_give_symmetric_posterior():
    scores = {"a": generate_losses()[:, 0], "b": generate_losses()[:, 0]}
    assert sg.rank(scores, "lower", posthoc="bayes").pairs[0].posterior == (0.5, 0, 0.5)
    assert sg.rank(scores, "lower", posthoc="bayes", rope=0.1).pairs[0].posterior == (0, 1, 0)


@pytest.mark.parametrize(
    ("model_count", "min_datasets"), [(2, 6), (3, 7), (6, 10), (8, 11), (20, 13)]
)
def test_note_states_minimum_dataset_count(model_count, min_datasets):
    row = np.arange(1.0, model_count + 1)
    too_few = sg.rank([row] * (min_datasets - 1), "lower")
    assert "cannot reject" in too_few.notes[0]
    assert f"At least {min_datasets} datasets" in too_few.notes[0]
    assert not any(pair.significant for pair in too_few.pairs)
    enough = sg.rank([row] * min_datasets, "lower")
    assert all(pair.significant for pair in enough.pairs)
    assert not enough.notes


def test_minimum_dataset_count_depends_on_pair_count():
    assert "10 datasets are needed" in sg.rank(generate_losses(6, 6), "lower").notes[0]
    verdict = sg.rank(convert_to_columns(generate_losses(8, 8)), "lower", control="m3")
    assert (verdict.datasets_needed, len(verdict.pairs)) == (9, 7)


def test_note_reports_too_many_ties():
    assert "Too many ties" in sg.rank([[1, 1]] * 20 + [[1, 2]] * 5, "lower").notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_result_is_invariant_to_dataset_scale(seed):
    table = generate_losses(seed=seed).round(1)  # with ties, and a loss of zero
    table[0, 0] = 0
    scales = 10.0 ** np.random.default_rng(seed).integers(-9, 9, (14, 1))
    original, rescaled = sg.rank(table, "lower"), sg.rank(table * scales, "lower")
    assert [pair[:8] for pair in original.pairs] == [pair[:8] for pair in rescaled.pairs]
    assert original.summary == rescaled.summary


def test_small_differences_above_tolerance_are_not_ties():
    assert sg.rank([[1e-30, 2e-30], [1e9, 1e9 + 0.1]] * 3, "lower").pairs[0].wins == 6


def test_infinite_losses_rank_last_and_are_tied():
    verdict = sg.rank({"a": [1e300] * 8, "b": [np.inf] * 8, "c": [np.inf] * 8}, "lower")
    assert verdict.mean_ranks == {"a": 1, "b": 2.5, "c": 2.5}
    assert (verdict.pair("a", "b").significant, verdict.pair("b", "c").ties) == (True, 8)
    with pytest.raises(sg.InputError, match="would rank first"):
        sg.rank({"a": [1, 2], "b": [np.inf, 1]}, "higher")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"better": None}, "'lower' or 'higher'"),
        ({"alpha": 5}, "alpha"),
        ({"posthoc": "nemeny"}, "Did you mean 'nemenyi'"),
        ({"posthoc": "bonferroni-dunn"}, "requires --control"),
        ({"posthoc": "nemenyi", "control": "m0"}, "all pairs"),
        ({"control": "M0"}, "Did you mean 'm0'"),
        ({"rope": 1}, "bayes"),
        ({"posthoc": "bayes", "rope": -1}, "rope"),
        ({"scale": "ratio"}, "one sign"),
        ({"scale": "log"}, "no scale"),
        ({"gaps": "mean"}, "no gaps policy"),
        ({"curve": "last"}, "--step"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.rank(convert_to_columns(generate_losses() - 1), **{"better": "lower", **options})


@pytest.mark.parametrize("null_name", NULL_GENERATORS)
@pytest.mark.parametrize(("dataset_count", "model_count"), [(3, 3), (8, 2), (12, 3)])
def test_type_i_error_rate_is_at_most_alpha(null_name, dataset_count, model_count):
    run_count = 300
    rates = estimate_type_i_error_rates(null_name, dataset_count, model_count, run_count)
    assert max(rates) <= 0.05 + 2.5 * (0.05 * 0.95 / run_count) ** 0.5


def test_intervals_have_nominal_coverage():
    rates = estimate_coverage(12, 3, spacing=0.2, run_count=300)
    assert min(rates) >= 0.95 - 2.5 * (0.05 * 0.95 / 300) ** 0.5


def test_summary_omits_posteriors_for_three_datasets():
    verdict = sg.rank([[1, 2]] * 3, "lower", posthoc="bayes")
    assert verdict.pairs[0].posterior.ahead == 1
    assert "overconfident" in verdict.summary[-1]
