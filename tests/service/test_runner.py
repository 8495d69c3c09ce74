"""The run loop, with a source, a processor and sinks that are defined here."""

import math
import signal

import pytest

import streamgauge as sg
from streamgauge.service import runner
from streamgauge.service.checkpoint import open_checkpoint
from streamgauge.service.protocol import Sink, Source, SourceBatch
from streamgauge.service.runner import Pipeline, run_pipeline


class ListSource(Source):
    """Reads one number per batch. An exception in ``items`` is raised instead."""

    notes = ("source note",)

    def __init__(self, items):
        self.items, self.offset = items, 0

    def resume(self, position):
        self.offset = 0 if position is None else position["offset"]

    def read_batches(self, guard):
        return guard.iterate(self._read_items())

    def _read_items(self):
        for index, item in enumerate(self.items[self.offset :], self.offset):
            if isinstance(item, BaseException):
                raise item
            yield SourceBatch([item], {"offset": index + 1})


class SumProcessor:
    """Yields the running sum after each odd number."""

    total = 0

    def get_state(self):
        return {"total": self.total}

    def restore_state(self, state):
        self.total = state["total"]

    def process(self, table):
        self.total += table[0]
        if table[0] % 2:
            yield self.total

    def finish(self):
        return iter(())

    def describe_start(self):
        return [f"start {self.total}"]

    def describe_end(self, source_notes):
        return [*source_notes, f"end {self.total}"]


class CallbackSink(Sink):
    def __init__(self, callback):
        self.callback = callback

    def write(self, result):
        self.callback(result)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.sg"


def run_sum(items, path, *callbacks):
    sinks = {str(index): CallbackSink(callback) for index, callback in enumerate(callbacks)}
    with open_checkpoint(path, "sum") as checkpoint:
        run_pipeline(Pipeline(ListSource(items), SumProcessor(), sinks, checkpoint=checkpoint))


def read_checkpoint(path):
    document = sg.load(path)
    return document["position"]["offset"], document["total"]


def test_every_sink_receives_every_result_once_across_a_restart(path, capsys):
    first, second = [], []
    run_sum([1, 2], path, first.append, second.append)
    run_sum([1, 2, 3, 5], path, first.append, second.append)
    assert first == second == [1, 6, 11]
    assert capsys.readouterr().err.splitlines()[3:] == ["start 3", "source note", "end 11"]


def test_result_is_repeated_after_a_sink_fails(path):
    def fail_on_second_result(result):
        if result == 6:
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        run_sum([1, 2, 3], path, fail_on_second_result)
    assert read_checkpoint(path) == (1, 1)
    results = []
    run_sum([1, 2, 3], path, results.append)
    assert results == [6]


@pytest.mark.parametrize(("interval", "expected"), [(30, (1, 1)), (-1, (3, 7))])
def test_batch_without_results_is_saved_only_after_the_interval(
    path, monkeypatch, interval, expected
):
    monkeypatch.setattr(runner, "SAVE_INTERVAL_SECONDS", interval)
    monkeypatch.setattr(runner, "MAX_SAVE_TIME_FRACTION", math.inf)
    with pytest.raises(RuntimeError):
        run_sum([1, 2, 4, RuntimeError()], path)
    assert read_checkpoint(path) == expected


@pytest.mark.parametrize("error", [sg.InputError("invalid row"), KeyboardInterrupt()])
def test_read_error_is_raised_after_the_run_finishes(path, capsys, error):
    with pytest.raises(type(error)):
        run_sum([1, 2, error, 3], path)
    assert read_checkpoint(path) == (2, 3)
    assert "end 3" in capsys.readouterr().err


def test_input_error_before_the_first_batch_is_raised_immediately(path, capsys):
    with pytest.raises(sg.InputError):
        run_sum([sg.InputError("invalid header")], path)
    assert not path.exists()
    assert "end" not in capsys.readouterr().err


@pytest.mark.parametrize(("signal_count", "expected"), [(1, [1]), (2, [])])
def test_only_a_second_signal_interrupts_a_batch(path, signal_count, expected):
    def raise_signals(_):
        for _ in range(signal_count):
            signal.raise_signal(signal.SIGINT)

    results, previous_handler = [], signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        run_sum([1, 3], path, raise_signals, results.append)
    assert (results, sg.load(path)["total"]) == (expected, sum(expected))
    assert signal.getsignal(signal.SIGINT) is previous_handler
