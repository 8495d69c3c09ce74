"""Serving over HTTP.

`wrk` (Debian's package) sends rows of 10 features with new keys over 32 loopback connections. Times
are the server's CPU time, so a ratio is that of the requests a second on a saturated core. The
peers run on the same uvicorn settings, and store nothing on disk.
"""

import json
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
lazy from river import forest

import streamgauge as sg
from benchmarks.serving import find_free_port, start_process, wait_until_listening
from benchmarks.timing import Timing

DURATION_SECONDS, REPEATS, CONNECTIONS, TRAINING_ROWS = 2, 3, 32, 3000
# Sends /predict. With has_labels, it also sends /label for the keys of each response.
SCRIPT = """
local rows, labels, batch_size, has_labels = {%s}, {%s}, %d, %s
local count, answered = 0, {}
function init(arguments) prefix = arguments[1] end
local function build(path, first, format)
  local items = {}
  for i = first, first + batch_size - 1 do
    items[#items + 1] = '{"key":"' .. prefix .. i .. '",' .. format(i %% #rows + 1) .. '}'
  end
  local body = table.concat(items, ",")
  return wrk.format("POST", path, nil, batch_size > 1 and "[" .. body .. "]" or body)
end
function request()
  if #answered > 0 then
    return build("/label", table.remove(answered), function(i) return '"label":' .. labels[i] end)
  end
  count = count + batch_size
  return build("/predict", count, function(i) return '"features":' .. rows[i] end)
end
if has_labels then
  function response(status, headers, body)
    answered[#answered + 1] = tonumber(body:match('"key":"%%a(%%d+)"'))
  end
end
"""


def generate_rows(row_count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 10)).round(4)
    y = X[:, :5].sum(axis=1) + np.sin(3 * X[:, 5]) + rng.normal(0, 0.1, row_count)
    return [{f"x{j}": value for j, value in enumerate(x)} for x in X.tolist()], y.tolist()


def create_empty_app():
    async def respond(request):
        return JSONResponse({})

    return Starlette(routes=[Route("/predict", respond, methods=["POST"])])


def create_river_app():
    model, pending = forest.ARFRegressor(seed=0), {}
    for x, y in zip(*generate_rows(TRAINING_ROWS, 0), strict=True):
        model.learn_one(x, y)

    async def predict_rows(request):
        items = await request.json()
        pending.update((item["key"], item["features"]) for item in items)
        return JSONResponse(
            [{"key": i["key"], "prediction": model.predict_one(i["features"])} for i in items]
        )

    async def learn_labels(request):
        for item in await request.json():
            model.learn_one(pending.pop(item["key"]), item["label"])
        return JSONResponse({})

    routes = {"/predict": predict_rows, "/label": learn_labels}
    return Starlette(routes=[Route(path, f, methods=["POST"]) for path, f in routes.items()])


@contextmanager
def run_server(*arguments):
    port = find_free_port()
    with start_process(*arguments, "--port", port) as process:
        assert wait_until_listening(process, port), arguments
        yield psutil.Process(process.pid), port


def measure_request_seconds(arguments, directory, batch_size, has_labels):
    """Return the server's least CPU time for a request."""
    rows, y = generate_rows(5000, 1)
    script = directory / "requests.lua"
    lua_rows = ",".join(f"'{json.dumps(row)}'" for row in rows)
    script.write_text(SCRIPT % (lua_rows, json.dumps(y)[1:-1], batch_size, json.dumps(has_labels)))
    connection_count, times = CONNECTIONS if batch_size == 1 else 2, []
    with run_server(*arguments) as (process, port):
        for prefix in "abcdefgh"[:REPEATS]:
            start = sum(process.cpu_times()[:2])
            command = ["wrk", "-t1", f"-c{connection_count}", f"-d{DURATION_SECONDS}", "-s", script]
            command += ["--timeout", "60", f"http://127.0.0.1:{port}", "--", prefix]
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            assert "Non-2xx" not in output, output
            request_count = int(re.search(r"(\d+) requests in", output)[1])
            times.append((sum(process.cpu_times()[:2]) - start) / request_count)
    return min(times)


def run():
    with tempfile.TemporaryDirectory(dir=".") as name:  # on a disk: /tmp may be in memory
        directory = Path(name)

        def measure_serve(model, batch_size, has_labels):
            sg.save(model.fit(*generate_rows(TRAINING_ROWS, 0)), directory / "model.sg")
            state = tempfile.mkdtemp(dir=directory)
            arguments = "streamgauge", "serve", directory / "model.sg", "--state", state
            return measure_request_seconds(arguments, directory, batch_size, has_labels)

        def measure_peer(factory, batch_size, has_labels):
            arguments = ["uvicorn", "--factory", f"{__name__}:{factory.__name__}"]
            arguments += ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
            arguments += ["--no-date-header"]
            return measure_request_seconds(arguments, directory, batch_size, has_labels)

        empty = measure_peer(create_empty_app, 1, False)
        for work, model, has_labels in (
            ("Blend, one prediction", sg.learners.Blend(), False),
            ("Blend, one prediction or label", sg.learners.Blend(), True),
            ("RLS, one prediction", sg.learners.RLS(), False),
        ):
            ours = measure_serve(model, 1, has_labels)
            yield Timing(work, "An empty Starlette route", ours, empty, "request", 0.7)
        for work, has_labels in ("100 predictions", False), ("100 predictions or labels", True):
            ours = measure_serve(sg.learners.Blend(), 100, has_labels)
            river = measure_peer(create_river_app, 100, has_labels)
            peer = "Starlette around River's ARFRegressor"
            yield Timing(f"Blend, {work}", peer, ours, river, "request", 3)
