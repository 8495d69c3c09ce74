import json
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil
import pytest
from distributed import Client, LocalCluster

import streamgauge as sg
from streamgauge.experiment.execution import plan, workers

LEARNERS = ["rls", "sgd", "river.linear_model.PARegressor"]


def list_model_processes():
    return [
        process
        for process in psutil.Process().children(recursive=True)
        if process.status() != psutil.STATUS_ZOMBIE
        and "streamgauge.experiment.execution.isolation" in process.cmdline()
    ]


def test_dask_scores_match_local_scores_even_if_a_worker_is_killed(files, cli, monkeypatch):
    monkeypatch.setattr(plan, "MAX_PARTITION_ROWS", 50)
    expected = sg.compare(LEARNERS, files, jobs=1).scores
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        learners = [argument for spec in LEARNERS for argument in ("--learner", spec)]
        run = cli("compare", *files, *learners, "--scheduler", cluster.scheduler_address, "--json")
        assert json.loads(run.out)["scores"] == expected

        worker_pids = list(client.run(os.getpid).values())[:1]

        def kill_once(fraction, status):
            if fraction > 0.3 and worker_pids:
                os.kill(worker_pids.pop(), signal.SIGKILL)

        assert sg.compare(LEARNERS, files, executor=client, progress=kill_once).scores == expected
        assert not worker_pids
        assert not list_model_processes()


def test_reused_process_pool_gives_local_scores_and_leaves_no_subprocess(files):
    expected = sg.compare(LEARNERS, files).scores
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        for dataset_count in (3, 1):  # with one dataset, only one worker starts a subprocess
            scores = sg.compare(LEARNERS, files[:dataset_count], executor=executor).scores
            assert list(scores.values()) == list(expected.values())[:dataset_count]
            assert not list_model_processes()


def test_invalid_executor_is_rejected(files):
    with pytest.raises(sg.InputError, match="executor must be"):
        sg.compare(["rls"], files, executor=4)


def test_scheduler_without_workers_is_reported(files, cli, monkeypatch, caplog):
    monkeypatch.setattr(workers, "NO_WORKERS_TIMEOUT_SECONDS", 0.3)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        run = cli("compare", files[0], "--learner", "rls", "--scheduler", cluster.scheduler_address)
    assert run.status == 2
    assert "dask worker" in " ".join(run.err.split())
    assert "has no workers. Waiting" in caplog.text
