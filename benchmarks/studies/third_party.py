"""Agreement of `prequential` with River's own evaluation, on the datasets that River bundles."""

import copy
from itertools import islice, product

from river import (
    compose,
    datasets,
    drift,
    dummy,
    ensemble,
    evaluate,
    facto,
    forest,
    imblearn,
    linear_model,
    metrics,
    multiclass,
    naive_bayes,
    neighbors,
    preprocessing,
    rules,
    stats,
    tree,
)

import streamgauge as sg

ROW_COUNT = 300


def extract_month(x):
    return {"month": x["month"].month, "year": x["month"].year}


def create_cases():
    scaler = preprocessing.StandardScaler
    regressors = [
        scaler() | linear_model.LinearRegression(),
        scaler() | linear_model.PARegressor(),
        linear_model.BayesianLinearRegression(),
        scaler() | tree.HoeffdingTreeRegressor(grace_period=50),
        scaler() | tree.HoeffdingAdaptiveTreeRegressor(grace_period=50, seed=0),
        scaler() | forest.ARFRegressor(n_models=2, seed=0),
        scaler() | rules.AMRules(n_min=50),
        neighbors.KNNRegressor(engine=neighbors.LazySearch(30)),
        dummy.StatisticRegressor(stats.Mean()),
    ]
    classifiers = [
        tree.HoeffdingTreeClassifier(grace_period=50),
        tree.HoeffdingAdaptiveTreeClassifier(grace_period=50, seed=0),
        forest.ARFClassifier(n_models=2, seed=0),
        naive_bayes.GaussianNB(),
        neighbors.KNNClassifier(engine=neighbors.LazySearch(30)),
        scaler() | linear_model.SoftmaxRegression(),
        scaler() | multiclass.OneVsRestClassifier(linear_model.LogisticRegression()),
        ensemble.AdaBoostClassifier(tree.HoeffdingTreeClassifier(), n_models=2, seed=0),
        dummy.NoChangeClassifier(),
    ]
    binary_classifiers = [
        scaler() | linear_model.LogisticRegression(),
        linear_model.ALMAClassifier(),
        linear_model.PAClassifier(),
        facto.FMClassifier(seed=0),
        drift.DriftRetrainingClassifier(tree.HoeffdingTreeClassifier()),
        imblearn.RandomUnderSampler(linear_model.Perceptron(), {False: 0.5, True: 0.5}, seed=0),
    ]
    yield from product([datasets.TrumpApproval(), datasets.ChickWeights()], regressors)
    for model in regressors:
        yield datasets.AirlinePassengers(), compose.FuncTransformer(extract_month) | model.clone()
    yield from product([datasets.Phishing(), datasets.ImageSegments()], classifiers)
    yield from product([datasets.Phishing(), datasets.Bananas()], binary_classifiers)


def count_differences(dataset, model, delay):
    """Return the numbers of differing and of compared predictions, after the first label."""
    examples = list(islice(dataset, ROW_COUNT))
    steps = evaluate.iter_progressive_val_score(
        copy.deepcopy(examples),
        copy.deepcopy(model),
        metrics.MAE() if dataset.task == datasets.base.REG else metrics.Accuracy(),
        delay=delay + 1 if delay else None,  # River counts the row itself
        yield_predictions=True,
    )
    actual = sg.prequential(copy.deepcopy(model), *zip(*examples, strict=True), delay).predictions
    pairs = list(zip((step["Prediction"] for step in steps), actual.tolist(), strict=True))
    compared = [pair for pair in pairs[delay + 1 :] if pair[0] is not None]
    return sum(first != second for first, second in compared), len(compared)


def main():
    run_count = difference_total = row_total = 0
    for (dataset, model), delay in product(create_cases(), (0, 25)):
        difference_count, row_count = count_differences(dataset, model, delay)
        if difference_count:
            print(f"{type(dataset).__name__}, {model}, delay {delay}: {difference_count} differ")
        run_count += 1
        difference_total += difference_count
        row_total += row_count
    print(f"{run_count} runs: {difference_total} of {row_total:,} predictions differ.")


if __name__ == "__main__":
    main()
