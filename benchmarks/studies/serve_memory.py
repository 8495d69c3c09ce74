"""The resident memory of ``streamgauge serve`` over 1,000,000 requests, and its pauses.

The application is called in this process through ASGI, 100 requests at a time. Each request has one
row of 10 features. Of the keys, a third never get a label. An optional argument sets
``--max-pending``.
"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

import psutil

import streamgauge as sg
from benchmarks.speed.serve import generate_rows
from streamgauge.service.http.app import Application
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.log import HEADER
from streamgauge.service.http.store import open_store
from streamgauge.service.model_options import ModelOptions

REQUEST_COUNT, REPORT_INTERVAL = 1_000_000, 100_000


async def post_request(app, path, body):
    async def receive():
        return {"type": "http.request", "body": body.encode()}

    async def send(message):
        assert message.get("status", 200) == 200

    await app({"type": "http", "method": "POST", "path": path, "headers": []}, receive, send)


async def send_requests(app):
    rows, y = generate_rows(6000, 1)
    rows = list(map(json.dumps, rows))
    state, snapshot_times = app.store.state, []
    print("| Requests | Pending keys | Labeled keys | Snapshots | Resident memory (MB) |")
    print("|--:|--:|--:|--:|--:|")
    for step in range(REQUEST_COUNT // 100):
        keys = range(60 * step, 60 * step + 60)
        requests = [("/predict", f'{{"key":{k},"features":{rows[k % 6000]}}}') for k in keys]
        requests += [("/label", f'{{"key":{k},"label":{y[k % 6000]}}}') for k in keys[:40]]
        await asyncio.gather(*(post_request(app, *request) for request in requests))
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        app.run_maintenance()
        if app.store.log.size == len(HEADER):
            cpu_seconds = time.process_time() - start_cpu_time
            snapshot_times.append((time.perf_counter() - start_time, cpu_seconds))
        if (request_count := 100 * (step + 1)) % REPORT_INTERVAL == 0:
            megabytes = psutil.Process().memory_info().rss / 1e6
            counts = request_count, len(state.pending), len(state.labeled), len(snapshot_times)
            print(*(f"| {count:,}" for count in counts), f"| {megabytes:.0f} |", flush=True)
    for seconds, cpu_seconds in snapshot_times:
        print(f"A snapshot took {seconds:.2f} s, with {cpu_seconds:.2f} s of CPU time.")


def main():
    with tempfile.TemporaryDirectory() as name:
        model_path = Path(name, "model.sg")
        sg.save(sg.learners.Blend().fit(*generate_rows(3000, 0)), model_path)
        limits = Limits(*map(int, sys.argv[1:2]))
        with open_store(Path(name, "state"), model_path, limits, ModelOptions()) as store:
            asyncio.run(send_requests(Application(store)))


if __name__ == "__main__":
    main()
