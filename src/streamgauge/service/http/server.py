"""The process of ``streamgauge serve``."""

import errno
import gc
import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from streamgauge.errors import InputError, format_names
from streamgauge.service.console import print_note
from streamgauge.service.http.access import TOKEN_VARIABLE
from streamgauge.service.http.app import Application
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.log import LogFailedError
from streamgauge.service.http.store import MODEL_NAME, StateStore, open_store
from streamgauge.service.http.warm_up import warm_up_model
from streamgauge.service.metrics.server import MAX_PORT
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.saved_model import is_frozen, is_untrained
from streamgauge.service.shutdown import handle_stop_signals

MAX_CONNECTIONS = 1000
SHUTDOWN_TIMEOUT_SECONDS = 5


def serve_model(
    model_path: Path, directory: Path, host: str, port: int, limits: Limits, options: ModelOptions
) -> None:
    """Serve until a signal arrives, and then save a snapshot."""
    token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "")).strip() or None
    try:
        with (
            _bind_socket(host, port, has_token=token is not None) as listener,
            open_store(directory, model_path, limits, options) as store,
        ):
            _print_model_notes(store)
            warm_up_model(store.state.served.model, limits)
            app = Application(store, token)
            gc.freeze()  # a full collection would otherwise scan the libraries' objects
            server = _Server(app)
            with handle_stop_signals(server.handle_exit):
                server.run([listener])
                app.check_failure()
                store.log.sync_file()
                store.save_snapshot()
    except LogFailedError as error:
        raise InputError(f"{error} Repair the disk, and restart to resume.") from None
    print_note(f"Stopped. Wrote {directory / MODEL_NAME}")


def _print_model_notes(store: StateStore) -> None:
    served = store.state.served
    if is_frozen(served.model):
        print_note("This model does not learn online, so its labels are only scored.")
    if is_untrained(served.model):
        print_note(
            "This model is untrained: it predicts 0 or null until its first label, and learns "
            "from every feature of a request. Exclude identifiers and dates with --drop."
        )
    if names := store.cleaner.dropped_names:
        print_note(f"Ignoring the features {format_names(sorted(names))}.")


class _Server(uvicorn.Server):
    """A server that runs the application's periodic work, and stops when it has failed."""

    def __init__(self, app: Application) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # a URL could contain a secret
            proxy_headers=False,
            server_header=False,
            date_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        super().__init__(config)
        self._app = app

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave the signals to the caller. uvicorn would raise them again before the snapshot."""
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host, port = (sockets or [])[0].getsockname()[:2]
        state = self._app.store.state
        print_note(
            f"Serving on http://{f'[{host}]' if ':' in host else host}:{port} with "
            f"{state.label_count:,} labels learned and {len(state.pending):,} keys pending."
        )

    async def on_tick(self, counter: int) -> bool:
        self._app.run_maintenance()
        return await super().on_tick(counter) or self._app.failure is not None


@contextmanager
def _bind_socket(host: str, port: int, *, has_token: bool) -> Iterator[socket.socket]:
    """Bind without listening, so that connections are refused until the server is ready."""
    if not 0 <= port <= MAX_PORT:
        raise InputError(f"--port must be from 0 to {MAX_PORT}, not {port}.")
    host, is_loopback = "127.0.0.1" if host == "localhost" else host, False
    with suppress(ValueError):
        is_loopback = ipaddress.ip_address(host).is_loopback
    if not (is_loopback or has_token):
        raise InputError(
            f"--host {host!r} is not a loopback address, so clients must authenticate. Set the "
            f"environment variable {TOKEN_VARIABLE} to a long random bearer token."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        if os.name == "posix":  # on Windows, the option would share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except (OSError, TypeError) as error:
            is_in_use = getattr(error, "errno", None) == errno.EADDRINUSE
            raise InputError(
                f"Cannot bind to {host!r}, port {port}: {getattr(error, 'strerror', error)}. "
                f"Pass another {'--port' if is_in_use else '--host or --port'}."
            ) from None
        yield listener
