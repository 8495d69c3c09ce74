"""Monte Carlo estimates of the error rates of `streamgauge.rank`, for tests and benchmarks."""

import numpy as np

import streamgauge as sg

ALPHA = 0.05


def generate_accuracies(generator, dataset_count, model_count):
    """Return rounded scores, which have many ties, and their direction."""
    means = generator.uniform(0.6, 0.9, (dataset_count, 1))
    return generator.normal(means, 0.02, (dataset_count, model_count)).round(2), "higher"


def generate_losses(generator, dataset_count, model_count):
    """Return skewed scores whose scales span six orders of magnitude, and their direction."""
    scales = 10 ** generator.uniform(-3, 3, (dataset_count, 1))
    return scales * generator.lognormal(0, 1, (dataset_count, model_count)), "lower"


NULL_GENERATORS = {"accuracies": generate_accuracies, "losses": generate_losses}


def estimate_type_i_error_rates(null_name, dataset_count, model_count, run_count):
    """Return the rejection rates of Friedman's test and of any pair, for identical models."""
    generator = np.random.default_rng([dataset_count, model_count, len(null_name)])
    rejections = []
    for _ in range(run_count):
        verdict = sg.rank(*NULL_GENERATORS[null_name](generator, dataset_count, model_count))
        any_pair = any(pair.significant for pair in verdict.pairs)
        rejections.append((verdict.friedman.p <= ALPHA, any_pair))
    return np.mean(rejections, axis=0)


def estimate_coverage(dataset_count, model_count, spacing, run_count):
    """Return the simultaneous coverage of rank intervals and the coverage of effect intervals.

    The mean scores of consecutive models differ by ``spacing`` standard deviations.
    """
    generator = np.random.default_rng([dataset_count, model_count])
    true_means = -spacing * np.arange(model_count)
    ranks_covered, effects_covered = [], []
    for _ in range(run_count):
        scores = generator.normal(true_means, 1, (dataset_count, model_count))
        verdict = sg.rank(scores, "higher", scale="difference")
        intervals = verdict.rank_intervals.items()
        ranks_covered.append(all(low <= int(model) + 1 <= high for model, (low, high) in intervals))
        for pair in verdict.pairs:
            true_effect = true_means[int(pair.better)] - true_means[int(pair.worse)]
            effects_covered.append(pair.low <= true_effect <= pair.high)
    return np.mean(ranks_covered), np.mean(effects_covered)
