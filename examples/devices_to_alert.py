"""Pipe the readings of 30 refrigerators into ``streamgauge drift``, and receive its alerts.

python examples/devices_to_alert.py

One refrigerator warms up, and another stops reporting. The webhook and the metrics name both.
"""

import json
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import urlopen

import numpy as np

DEVICE_COUNT, HOURS_PER_WEEK, TIMEOUT_SECONDS = 30, 168, 300
alerts = queue.Queue()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        alerts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response_only(204)
        self.end_headers()


def generate_csv(week):
    """Return hourly readings. Each device has its own level."""
    rng, lines = np.random.default_rng(week), ["at,device,temperature\n"]
    for hour in range(week * HOURS_PER_WEEK, (week + 1) * HOURS_PER_WEEK):
        at = np.datetime64("2026-03-02T00:00") + np.timedelta64(hour, "h")
        for device in range(DEVICE_COUNT):
            temperature = rng.normal(3 + device / 10, 0.3) + 4 * (device == 7 and hour >= 220)
            if device != 12 or hour < 260:
                lines.append(f"{at},fridge-{device},{temperature:.2f}\n")
    return "".join(lines)


def wait_for_group_metrics(url, count):
    for _ in range(10 * TIMEOUT_SECONDS):
        with urlopen(url) as response:
            lines = re.findall(r"^streamgauge_group_events.*", response.read().decode(), re.M)
        if len(lines) >= count:
            return lines
        time.sleep(0.1)
    raise TimeoutError(url)


with tempfile.TemporaryDirectory() as directory, HTTPServer(("127.0.0.1", 0), Receiver) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Path(directory, "reference.csv").write_text(generate_csv(0))
    command = [
        *(sys.executable, "-m", "streamgauge", "drift", "reference.csv", "-"),
        *("--time-column", "at", "--group-column", "device"),
        *("--checkpoint", "state.sg", "--output-file", "events.txt"),
        *("--webhook", f"http://127.0.0.1:{server.server_port}", "--metrics-port", "0"),
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=directory, text=True, **pipes) as process:
        note = next(line for line in process.stderr if line.startswith("Serving metrics"))
        print(generate_csv(1), end="", file=process.stdin, flush=True)
        for _ in range(2):
            alert = alerts.get(timeout=TIMEOUT_SECONDS)
            print("Alert:", alert["time"], alert["group"], alert["kind"], alert["severity"])
        print(*wait_for_group_metrics(note.split()[-1], 2), sep="\n")
        process.communicate()
    server.shutdown()
