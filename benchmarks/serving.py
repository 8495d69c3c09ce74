"""Server processes on a loopback port, for the benchmark and the studies of ``serve``."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

START_TIMEOUT_SECONDS = 300


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def start_process(*arguments):
    """Run ``python -m`` with ``arguments``, and kill the process at the end of the block."""
    command = [sys.executable, "-m", *map(str, arguments)]
    environment = {name: value for name, value in os.environ.items() if name != "STREAMGAUGE_TOKEN"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until_listening(process, port):
    """Return whether ``process`` accepts connections, rather than having ended."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while process.poll() is None:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return True
    return False
