"""Labeled fractions, label delays, periodic holdout, lags and calendar features."""

import pickle
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from river import stream
from river.linear_model import LogisticRegression
from river.optim import SGD

import streamgauge as sg
from streamgauge.evaluate.protocol import ProtocolPass, StreamProtocol
from streamgauge.learners import RLS, LastValue, NaiveBayes, Softmax

rng = np.random.default_rng(0)
ROWS = np.arange(200)
X = rng.normal(size=(200, 2))
y = X[:, 0] + rng.normal(size=200)
DELAYS = rng.integers(0, 30, size=200)
TIMES = pd.Timestamp("2024-02-28") + pd.to_timedelta(rng.integers(0, 3, size=200).cumsum(), "h")
FRAME = pd.DataFrame({"row": ROWS, "at": TIMES, "known_at": TIMES + pd.to_timedelta(DELAYS, "h")})


class RecordingModel:
    def __init__(self):
        self.calls, self.rows = [], []

    def predict_one(self, x):
        self.calls.append(("predict", x.get("row")))
        self.rows.append(x)
        return 0.0

    def learn_one(self, x, y):
        self.calls.append(("learn", x.get("row")))


def get_learned_rows(**options):
    model = RecordingModel()
    result = sg.prequential(model, FRAME[["row"]], y, **options)
    return [row for call, row in model.calls if call == "learn"], result


def test_labeled_fraction_learns_a_seeded_subset_and_scores_all_rows():
    learned, result = get_learned_rows(labeled_fraction=0.25, seed=3)
    assert 30 < len(learned) < 70
    assert ROWS[result.is_scored].tolist() == list(range(learned[0] + 1, 200))
    assert learned == get_learned_rows(labeled_fraction=0.25, seed=3)[0]
    assert learned != get_learned_rows(labeled_fraction=0.25, seed=4)[0]


def test_periodic_holdout_never_learns_a_scored_row():
    learned, result = get_learned_rows(holdout_period=50, holdout_size=10)
    assert learned == ROWS[ROWS % 50 < 40].tolist()
    np.testing.assert_array_equal(result.is_scored, ROWS % 50 >= 40)
    assert (result.summary.rows, result.summary.unscored) == (40, 160)


def test_class_of_an_unlearned_row_is_withheld_from_the_model():
    model, labels = Softmax(), np.where(ROWS % 50 == 45, 2, y > 0)
    result = sg.prequential(model, X, labels, holdout_period=50, holdout_size=10)
    assert model.classes_.tolist() == [0, 1]
    assert result.classes[2] == 2
    assert not result.probabilities[:, 2].any()
    assert result.confusion_matrix[2].sum() == 4


def test_scoring_starts_after_the_earliest_arrival():
    result = sg.prequential(LastValue(), X[:6], [1, 2, 3, 4, 5, 6], [np.inf, 9, 1, 5, 0, 0])
    assert result.is_scored.tolist() == [False] * 4 + [True] * 2
    assert result.predictions.tolist() == [0, 0, 0, 0, 3, 5]


@pytest.mark.parametrize("convert", [lambda c: c, lambda c: c.astype(str), lambda c: c.astype(int)])
def test_label_times_order_the_calls_as_river_does(convert):
    frame = FRAME.assign(at=convert(FRAME["at"]), known_at=convert(FRAME["known_at"]))
    model = RecordingModel()
    sg.prequential(model, frame, y, time_column="at", label_time_column="known_at")
    assert all(row.keys() == {"row"} for row in model.rows)
    dataset = zip(FRAME.to_dict("records"), y, strict=True)
    events = stream.simulate_qa(dataset, "at", lambda x, _: x["known_at"] - x["at"])
    expected = [("predict" if label is None else "learn", row) for row, _, label in events]

    def count_predictions_before_learning(calls):
        counts = np.cumsum([call == "predict" for call, _ in calls])
        return {row: n for (call, row), n in zip(calls, counts, strict=True) if call == "learn"}

    actual = count_predictions_before_learning(model.calls)
    assert actual == count_predictions_before_learning(expected)


def test_duration_delay_equals_the_delay_in_rows():
    frame = pd.DataFrame({"x": X[:, 0], "at": pd.date_range("2024", periods=200, freq="h")})
    result = sg.prequential(RLS(), frame, y, timedelta(hours=5), time_column="at")
    assert result.scores == sg.prequential(RLS(), frame[["x"]], y, 4).scores


def test_lags_and_calendar_features_have_the_stated_values():
    rows = [{"at": datetime(2024, 2, 29, 22) + timedelta(hours=hour)} for hour in range(5)]
    protocol = StreamProtocol(delay=1, lags=2, time_column="at", calendar=True)
    chunk = ProtocolPass(protocol, "regression").prepare(rows, [10, 11, None, 13, 14])
    first, *_, last = chunk.X.iterate_original_rows()
    calendar = {"at_hour": "h02", "at_weekday": "Fri", "at_month": "m03"}
    assert [first[name] for name in calendar] == ["h22", "Thu", "m02"]
    assert last == calendar | {"latest_target_1": 11, "latest_target_2": 10}


@pytest.mark.parametrize("container", ["frame", "csv", "parquet"])
def test_calendar_features_are_local_across_daylight_saving(container, tmp_path):
    times = pd.date_range("2024-03-09 20:00", periods=30, freq="h", tz="America/New_York")
    frame = pd.DataFrame({"at": times, "y": np.arange(30) / 7})
    rows, side = frame[["at"]], None
    if container != "frame":
        getattr(frame.assign(x=frame["y"] ** 2), f"to_{container}")(tmp_path / "data", index=False)
        dataset = sg.data.read_dataset(tmp_path / "data", "y", side_columns=["at"])
        rows, side = dataset.load()[0], dataset.load_side_columns()
    protocol = StreamProtocol(delay=timedelta(hours=2), time_column="at", calendar=True)
    delays = protocol.compute_delays([side or rows])
    chunk = ProtocolPass(protocol, "regression").prepare(rows, frame["y"], None, delays, side)
    assert chunk.X.column("at_hour").tolist() == times.strftime("h%H").tolist()
    assert chunk.X.column("at_weekday").tolist() == times.strftime("%a").tolist()
    assert delays[:-1].tolist() == [1] * 29


def test_derived_categories_are_encoded_for_a_numeric_river_model():
    options = {"time_column": "at", "calendar": True, "lags": 1, "warm_up": 100}
    result = sg.prequential(LogisticRegression(SGD(1)), FRAME[["at"]], ROWS % 2 == 0, **options)
    assert result.scores["accuracy"] > 0.9


@pytest.mark.parametrize("lags", [3, [1, 7, 300]])
def test_lags_match_a_naive_oracle(lags):
    is_labeled = ROWS % 7 > 0
    protocol_pass = ProtocolPass(StreamProtocol(lags=lags), "regression")
    actual = protocol_pass.prepare(X, y, is_labeled, DELAYS).X.values[:, 2:]
    for row in ROWS:
        arrivals = sorted((i + DELAYS[i], i) for i in ROWS[is_labeled] if i + DELAYS[i] < row)
        arrived = [i for _, i in arrivals]
        if lags == 3:
            expected = [*y[arrived[::-1]], *[np.nan] * 3][:3]
        else:
            expected = [y[row - lag] if row - lag in arrived else np.nan for lag in lags]
        np.testing.assert_array_equal(actual[row], expected)


@pytest.mark.parametrize(("delay", "lags"), [(0, 2), (9, 2), (9, [10]), (DELAYS, 2), (DELAYS, [1])])
@pytest.mark.parametrize("is_regression", [True, False])
def test_predictions_do_not_depend_on_future_or_pending_labels(delay, lags, is_regression):
    def predict(targets):
        model, targets = (RLS(), targets) if is_regression else (Softmax(), targets > 0)
        options = {"lags": lags, "calendar": True, "time_column": "at"}
        return sg.prequential(model, FRAME[["at"]], targets, delay, **options).forecasts.values

    expected, actual = predict(y), predict(np.where(ROWS + delay >= 120, -y, y))
    np.testing.assert_array_equal(actual[:121], expected[:121])
    assert not np.array_equal(actual, expected)


@pytest.mark.parametrize("learner", [Softmax, NaiveBayes])
@pytest.mark.parametrize("chunk_rows", [1, 7, 200])
def test_class_has_no_probability_until_its_first_label_arrives(learner, chunk_rows):
    labels = np.where(ROWS == 0, "late", np.where(y > 0, "up", "down"))
    delays = np.where(ROWS == 0, 150, DELAYS)
    model, reference = learner(), learner()
    model_stream = model.stream()
    for rows in np.split(ROWS, range(chunk_rows, 200, chunk_rows)):
        batch = model_stream.feed(X[rows], labels[rows], delays=delays[rows])
        assert batch.classes[0] == "late"
        assert [batch.classes[int(code)] for code in batch.y_true] == labels[rows].tolist()
        for row, values in zip(rows, batch.values, strict=True):
            expected = dict.fromkeys(batch.classes, 0.0) | reference.predict_proba_one(X[row])
            assert dict(zip(batch.classes, values, strict=True)) == pytest.approx(expected)
            for index in np.flatnonzero(ROWS + delays == row):
                reference.learn_one(X[index], labels[index])
    model_stream.finish()
    assert model.rows_learned == 200


@pytest.mark.parametrize("lags", [2, [1, 40]])
def test_chunks_with_side_columns_equal_one_pass(lags):
    options = {"time_column": "at", "label_time_column": "known_at", "calendar": True}
    options |= {"labeled_fraction": 0.5, "holdout_period": 9, "holdout_size": 6, "warm_up": 3}
    protocol = StreamProtocol(lags=lags, **options)
    delays = protocol.compute_delays([FRAME])
    expected = ProtocolPass(protocol, "regression").prepare(FRAME, y, None, delays)
    parts = np.split(ROWS, [1, 2, 30, 31])
    sides = [{name: FRAME[name].to_numpy()[rows] for name in ("at", "known_at")} for rows in parts]
    np.testing.assert_array_equal(protocol.compute_delays(sides), delays)
    protocol_pass = ProtocolPass(protocol, "regression")
    for rows, side in zip(parts, sides, strict=True):
        chunk = protocol_pass.prepare(FRAME[["row"]].iloc[rows], y[rows], None, delays[rows], side)
        protocol_pass, chunk = pickle.loads(pickle.dumps((protocol_pass, chunk)))
        part = expected[rows[0] : rows[-1] + 1]
        np.testing.assert_equal(list(chunk.X.records()), list(part.X.records()))
        np.testing.assert_array_equal(chunk.is_scored, part.is_scored)
        np.testing.assert_array_equal(chunk.training_weights, part.training_weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"warm_up": 200}, "none of the 200 rows"),
        ({"labeled_fraction": 0}, "labeled_fraction must be"),
        ({"holdout_period": 10}, "must be given together"),
        ({"holdout_period": 10, "holdout_size": 10}, "at least 11"),
        ({"calendar": True}, "time_column is required"),
        ({"calendar": True, "time_column": "row"}, "too small for Unix times"),
        ({"time_column": "time"}, "no column 'time'"),
        ({"time_column": "known_at", "label_time_column": "at"}, "decreases at row"),
        ({"time_column": "row", "label_time_column": "at"}, "mix numbers and dates"),
        ({"time_column": "at", "label_time_column": "known_at", "delay": 1}, "either delay or"),
        ({"delay": 5, "lags": [1, 24]}, "lags above 5"),
        ({"delay": [1, 2]}, r"shape \(200,\)"),
        ({"delay": np.timedelta64(5, "h")}, "time_column is required"),
        ({"delay": FRAME["known_at"] - FRAME["at"]}, "use label_time_column"),
        ({"lags": 10**9}, "limited to 1,000"),
        ({"sample_weight": -1}, "sample weight must be"),
        ({"time_column": ["at"]}, "one column name"),
        ({"task": "ranking"}, "no task 'ranking'"),
        ({"positive_label": 1}, "applies to classification"),
    ],
)
def test_invalid_options_are_rejected_before_training(options, message):
    model = RLS()
    with pytest.raises(sg.InputError, match=message):
        sg.prequential(model, FRAME, y, **options)
    assert not model.is_initialized
