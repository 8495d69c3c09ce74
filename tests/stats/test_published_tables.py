"""Results on published score tables, against those of their authors and of other libraries."""

import json
from functools import partial

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.data import read_table
from streamgauge.stats.inference.corrections import adjust_shaffer

TABLE_NAMES = [
    "benavoli2017",
    "deep_river_multiclass",
    "deep_river_regression",
    "demsar2006_printed",
    "demsar2006_untied",
    "fawaz_ucr85",
    "garcia2010",
    "garcia_herrera2008",
    "online_regression_paper",
]


@pytest.fixture
def load_table(shared):
    """Return a loader of `rank` bound to a table, and of the expected results for that table."""

    def load_by_name(name, suffix=".csv"):
        expected = json.loads((shared / "tables" / f"{name}.expected.json").read_text())
        table, _ = read_table(shared / "tables" / f"{name}{suffix}")
        better = expected["direction"].split("_")[0]
        return partial(sg.rank, table, better), expected

    return load_by_name


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_friedman_test_matches_reference(load_table, name):
    rank, expected = load_table(name)
    verdict, computed = rank(), expected["computed"]
    assert (verdict.datasets, len(verdict.models)) == (expected["N"], expected["k"])
    assert verdict.mean_ranks == pytest.approx(computed["mean_ranks"])
    result = verdict.friedman
    keys = ("chi2_F", "F_F", "p_chi2", "p_F")
    uncorrected = [result.chi2, result.f, result.p_chi2, result.p_f]
    corrected = [result.chi2_tied, result.f_tied, result.p_chi2_tied, result.p_f_tied]
    assert uncorrected == pytest.approx([computed["no_tie_correction"][key] for key in keys])
    assert corrected == pytest.approx([computed["tie_corrected"][key] for key in keys])
    p = computed["p_permutation"]["p"]
    assert result.p == pytest.approx(p, abs=4 * (p / 9_999) ** 0.5 + 1e-4)
    assert verdict.nemenyi_cd == pytest.approx(computed["CD"]["0.05"])
    assert sg.stats.nemenyi_cd(expected["N"], expected["k"], 0.1) == pytest.approx(
        computed["CD"]["0.1"]
    )


@pytest.mark.parametrize("name", TABLE_NAMES)
@pytest.mark.parametrize(
    ("posthoc", "key"),
    [
        ("wilcoxon", "wilcoxon_exact_holm"),
        ("sign", "sign_holm"),
        ("nemenyi", "nemenyi"),
        ("holm", "z_holm"),
        ("shaffer", "z_shaffer"),
    ],
)
def test_adjusted_p_values_match_reference(load_table, name, posthoc, key):
    rank, expected = load_table(name)
    verdict, computed = rank(posthoc=posthoc, scale="difference"), expected["computed"]
    tolerance = 1e-12 if posthoc == "nemenyi" else 0  # the reference computes 1 - CDF
    for pair in computed["pairs"]:
        assert verdict.pair(pair["a"], pair["b"]).p == pytest.approx(
            pair[key], rel=1e-6, abs=tolerance
        )
    significant = {frozenset(pair[:2]) for pair in verdict.pairs if pair.significant}
    assert significant == set(map(frozenset, computed["significant_at_0_05"][key]))


def test_control_comparisons_match_demsar(load_table):
    rank, expected = load_table("demsar2006_untied")
    published, verdict = expected["published"], rank(posthoc="holm", control="C4.5")
    assert {p.better: p.p_raw for p in verdict.pairs} == pytest.approx(
        published["control_C4.5_raw_p"], abs=2e-3
    )
    assert [p.better for p in verdict.pairs if p.significant] == published["control_holm_rejects"]
    dunn = rank(posthoc="bonferroni-dunn", control="C4.5")
    assert dunn.critical_difference == pytest.approx(published["bonferroni_dunn_CD"], abs=0.01)


@pytest.mark.parametrize(("posthoc", "key"), [("holm", "holm"), ("bonferroni-dunn", "bonferroni")])
def test_control_comparisons_match_garcia(load_table, posthoc, key):
    rank, expected = load_table("garcia2010")
    published = expected["published"]["control_PDFC"]
    verdict = rank(posthoc=posthoc, control="PDFC")
    actual = [verdict.pair("PDFC", other).p for other in published["order"]]
    assert actual == pytest.approx(published[key], rel=1e-3)


def test_shaffer_adjustment_matches_scmamp(load_table):
    published = load_table("garcia_herrera2008")[1]["published"]["adjustment_fixture"]
    assert adjust_shaffer(np.array(published["raw_aligned_rank_p"])) == pytest.approx(
        published["shaffer"], rel=1e-5
    )


def test_posteriors_match_benavoli(load_table):
    rank, expected = load_table("benavoli2017")
    verdict = rank(posthoc="bayes", rope=1)
    for source in (expected["published"], expected["computed"]["bayesian_signed_rank"]):
        for first, second in (key.split(" vs ") for key in source if " vs " in key):
            pair = verdict.pair(first, second)
            actual = pair.posterior if pair.better == first else pair.posterior[::-1]
            assert list(actual) == pytest.approx(source[f"{first} vs {second}"], abs=0.01)


def test_online_regression_table_has_too_few_datasets_for_wilcoxon_holm(load_table):
    verdict = load_table("online_regression_paper")[0]()
    assert not any(pair.significant for pair in verdict.pairs)
    assert "At least 11 datasets" in verdict.notes[0]
    assert "Nemenyi" in verdict.notes[1]
    assert sum(pair.p_nemenyi <= 0.05 for pair in verdict.pairs) == 5


def test_raw_learning_curves_give_reference_mean_ranks(load_table):
    rank, expected = load_table("deep_river_regression", ".raw_long.csv")
    with pytest.raises(sg.InputError, match="--curve last"):
        rank(score="RMSE")
    assert rank(score="RMSE", curve="last").mean_ranks == expected["computed"]["mean_ranks"]


def test_raw_learning_curves_with_missing_score(load_table):
    rank, expected = load_table("deep_river_multiclass", ".raw_long.csv")
    with pytest.raises(sg.InputError, match="'Deep River RNN' on 'Hyperplane"):
        rank(score="Accuracy", curve="last")
    verdict = rank(score="Accuracy", curve="last", gaps="drop-models")
    assert verdict.mean_ranks == pytest.approx(expected["computed"]["mean_ranks"])
