import math
import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from river import linear_model, preprocessing
from sklearn.linear_model import SGDRegressor

import streamgauge as sg
from streamgauge.experiment.execution import isolation
from tests.experiment.fixtures import CallbackModel, is_running

SLEEP_SECONDS = 120

UNGUARDED_SCRIPT = """
import os, sys, time
from pathlib import Path
import streamgauge as sg

print("started", flush=True)

class Model:
    def predict_one(self, x):
        return 0.0
    def learn_one(self, x, y):
        if os.environ.get("PID_FILE"):
            child_pid = os.fork()
            if child_pid:
                Path(os.environ["PID_FILE"]).write_text(f"{os.getpid()} {child_pid}")
            time.sleep(120)

print(sg.compare([Model()], sys.argv[1]).rows)
"""


def wait_until(condition, timeout=10):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_exception_timeout_or_crash_fails_only_that_run(files):
    pipeline = preprocessing.StandardScaler() | linear_model.LinearRegression()
    learners = {
        "raises": CallbackModel(lambda: 1 / 0),
        "hangs": CallbackModel(partial(time.sleep, SLEEP_SECONDS)),
        "crashes": CallbackModel(partial(os._exit, 3)),
        "exits": CallbackModel(partial(sys.exit, 4)),
        "river": pipeline,
        "sklearn": SGDRegressor(random_state=0),
    }
    result = sg.compare(learners, files[:1], time_limit=6)
    scores, notes = result.scores["set0"], " ".join(result.notes)
    failed = [name for name, score in scores.items() if math.isnan(score)]
    assert failed == ["raises", "hangs", "crashes", "exits"]
    for cause in ("ZeroDivisionError", "time limit", "status 3", "status 4"):
        assert cause in notes
    expected = sg.prequential(pipeline, *sg.data.read_dataset(files[0]).load()).scores["mse"]
    assert scores["river"] == pytest.approx(expected)
    assert "ZeroDivisionError" in result.report().render_html()


@pytest.mark.parametrize(
    ("after_fork", "time_limit", "failure"),
    [
        (partial(time.sleep, SLEEP_SECONDS), 1, "it exceeded the time limit of 1 s"),
        (partial(os._exit, 3), None, "its process exited with status 3"),
        (partial(int, "x"), None, "ValueError"),
    ],
    ids=["timeout", "crash", "exception"],
)
def test_model_that_forks_is_terminated_with_its_child(
    files, tmp_path, after_fork, time_limit, failure
):
    pid_file = tmp_path / "child.pid"

    def fork():
        if (child_pid := os.fork()) == 0:
            time.sleep(120)
            os._exit(0)
        pid_file.write_text(str(child_pid))
        after_fork()

    result = sg.compare({"forks": CallbackModel(fork)}, files[0], time_limit=time_limit)
    assert time.time() - pid_file.stat().st_mtime < 5
    assert result.outcomes["set0"]["forks"].failure.startswith(failure)
    wait_until(lambda: not is_running(int(pid_file.read_text())))


def test_script_without_a_main_guard_runs_once(files, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED_SCRIPT)
    run = subprocess.run([sys.executable, script, files[0]], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("started\n{'set0': 299}\n", "")


def test_subprocess_and_its_child_exit_when_the_caller_is_killed(files, tmp_path):
    script, pid_file = tmp_path / "script.py", tmp_path / "pids"
    script.write_text(UNGUARDED_SCRIPT)
    pid_file.touch()
    environment = os.environ | {"PID_FILE": str(pid_file)}
    with subprocess.Popen([sys.executable, script, files[0]], env=environment) as caller:
        try:
            wait_until(pid_file.read_text, timeout=100)
        finally:
            caller.send_signal(signal.SIGKILL)
    pids = [int(pid) for pid in pid_file.read_text().split()]
    wait_until(lambda: not any(map(is_running, pids)))


def test_subprocess_is_reused_until_the_idle_timeout(monkeypatch):
    def get_subprocess_pid():
        return isolation.call_isolated("session", partial(partial, os.getpid), None)

    try:
        pid = get_subprocess_pid()
        monkeypatch.setattr(isolation, "IDLE_TIMEOUT_SECONDS", 0.05)
        assert get_subprocess_pid() == pid
        wait_until(lambda: not is_running(pid))
        assert get_subprocess_pid() != pid
    finally:
        isolation.terminate_session("session")
