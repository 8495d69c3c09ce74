"""The HTTP endpoint that Prometheus scrapes."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import start_http_server

from streamgauge.errors import InputError
from streamgauge.service.metrics.instruments import Metrics

MAX_PORT = 65_535


@contextmanager
def serve_metrics(metrics: Metrics, host: str, port: int) -> Iterator[str]:
    """Serve ``metrics`` from a background thread, and yield their URL. Port 0 is any free port."""
    if not 0 <= port <= MAX_PORT:
        raise InputError(f"--metrics-port must be from 0 to {MAX_PORT}, not {port}.")
    try:
        server, _ = start_http_server(port, host, metrics.registry)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} on {host} is already in use. Pass another --metrics-port."
            ) from None
        raise InputError(
            f"Cannot serve metrics on {host!r}, port {port}: {getattr(error, 'strerror', error)}. "
            "Check --metrics-host and --metrics-port."
        ) from None
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()
