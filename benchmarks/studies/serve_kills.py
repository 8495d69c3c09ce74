"""``streamgauge serve`` under ``kill -9`` at seeded random moments, beside an uninterrupted run.

A client sends batches of 1 to 20 predictions, their labels 5 batches later, and some snapshot
requests. It retries whatever is unacknowledged. A tenth of the kills fall in the start-up.
"""

import argparse
import random
import tempfile
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import numpy as np

import streamgauge as sg
from benchmarks.serving import find_free_port, start_process, wait_until_listening

MODELS = {
    "ConformalRegressor(Blend())": lambda: sg.learners.ConformalRegressor(sg.learners.Blend()),
    "Pool(RLS())": lambda: sg.Pool(sg.learners.RLS()),
}


def generate_row(rng, index):
    concept = index // 500 % 2
    a, b = rng.gauss(4 * concept), rng.gauss(4 * concept)
    return {"a": a, "b": b}, a * (1 - 2 * concept) + b + rng.gauss(0, 0.1)


def generate_requests(seed):
    rng, indices, late_labels = random.Random(seed), count(), []
    while True:
        rows = {(i := next(indices)): generate_row(rng, i) for _ in range(rng.randint(1, 20))}
        yield "/predict", [{"key": key, "features": x} for key, (x, _) in rows.items()]
        late_labels.append([{"key": key, "label": y} for key, (_, y) in rows.items()])
        if len(late_labels) > 5:
            yield "/label", late_labels.pop(0)
        if rng.random() < 0.05:
            yield "/snapshot", None


class Run:
    """A client that keeps its position in the requests while servers come and go."""

    def __init__(self, model_path, directory, seed):
        self.arguments = "streamgauge", "serve", model_path, "--state", directory
        self.directory, self.requests = directory, generate_requests(seed)
        self.request, self.request_count = next(self.requests), 0
        self.predictions, self.label_count, self.lost_count, self.duplicate_count = [], 0, 0, 0

    def serve_until(self, *, request_count=None, kill_seconds=None, is_kill_early=False):
        """Send requests until there have been ``request_count``, or until the kill."""
        port = find_free_port()
        with (
            start_process(*self.arguments, "--port", port) as process,
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False
            ) as client,
        ):
            timer = threading.Timer(kill_seconds, process.kill)
            if is_kill_early:
                timer.start()
            with suppress(httpx.TransportError):
                if wait_until_listening(process, port):
                    status = client.get("/status").json()
                    self.lost_count += max(0, self.label_count - status["label_count"])
                    self.lost_count += max(0, len(self.predictions) - status["prediction_count"])
                    if kill_seconds is not None and not is_kill_early:
                        timer.start()
                    while self.request_count != request_count:
                        self.send_request(client)
                    self.status = client.get("/status").json()
                    process.terminate()
            assert process.wait() == (0 if kill_seconds is None else -9)

    def send_request(self, client):
        path, body = self.request
        response = client.post(path, json=body).raise_for_status().json()
        if path == "/predict":
            self.predictions += response
        elif path == "/label":
            self.label_count += len(body)
            self.duplicate_count += response["duplicate_count"]
        self.request, self.request_count = next(self.requests), self.request_count + 1


def run_study(name, kill_count, seed, directory):
    rng = random.Random(seed)
    rows, y = zip(*(generate_row(rng, index) for index in range(1000)), strict=True)
    sg.save(MODELS[name]().fit(list(rows), y), directory / "model.sg")
    killed, reference = (Run(directory / "model.sg", directory / n, seed) for n in ("a", "b"))
    for index in range(kill_count):
        is_early = index % 10 == 9
        killed.serve_until(
            kill_seconds=rng.uniform(0, 3 if is_early else 0.5), is_kill_early=is_early
        )
    request_count = killed.request_count + 20
    for run in killed, reference:
        run.serve_until(request_count=request_count)
    models = [sg.load(run.directory / "updated-model.sg") for run in (killed, reference)]
    cells = (
        name,
        kill_count,
        f"{len(killed.predictions):,}",
        f"{killed.label_count:,}",
        killed.duplicate_count,
        killed.lost_count,
        killed.status["label_count"] - killed.label_count,
        sum(a != b for a, b in zip(killed.predictions, reference.predictions, strict=True)),
        killed.status == reference.status and np.array_equal(*(m.predict(rows) for m in models)),
    )
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=25, help="for each model")
    kill_count = parser.parse_args().kills
    print(
        "| Model | Kills | Predictions | Labels | Retried labels already learned | Lost "
        "| Learned twice | Predictions that differ | Same final model |\n|---|" + "--:|" * 8
    )
    for seed, name in enumerate(MODELS):
        with tempfile.TemporaryDirectory() as directory:
            run_study(name, kill_count, seed, Path(directory))


if __name__ == "__main__":
    main()
