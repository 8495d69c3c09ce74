"""The routes. All handlers run on one event loop, so requests are applied in a serial order."""

import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from prometheus_client import Counter
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from streamgauge.service.console import encode_json, print_note
from streamgauge.service.http.access import check_access
from streamgauge.service.http.batcher import RequestBatcher
from streamgauge.service.http.limits import MAX_BODY_BYTES
from streamgauge.service.http.log import LogFailedError
from streamgauge.service.http.messages import (
    LABEL_FORMAT,
    PREDICT_FORMAT,
    RequestError,
    decode_body,
)
from streamgauge.service.http.store import MODEL_NAME, StateStore
from streamgauge.service.metrics.instruments import CONTENT_TYPE, NAMESPACE, Metrics

JSON_TYPE = "application/json"

type Handler = Callable[[bytes], Awaitable[bytes]]


class Application:
    """The ASGI application over a `StateStore`.

    Parameters
    ----------
    store
        The model and its keys.
    token
        The bearer token that every route but ``/healthz`` requires, if any.

    Attributes
    ----------
    failure
        The error after which the server must stop, if there has been one.
    write_error_sequence
        The store's ``sequence`` at the last write error, so that a full disk is reported once.
    request_count
        The number of requests that have been received.
    """

    def __init__(self, store: StateStore, token: bytes | None = None) -> None:
        self.store, self.token, self.metrics = store, token, Metrics()
        self.failure: LogFailedError | None = None
        self.write_error_sequence: int | None = None
        self.request_count = 0
        self._prediction_batcher = RequestBatcher(store.predict_rows)
        self._label_batcher = RequestBatcher(store.learn_labels, lambda: self.request_count)
        registry = self.metrics.registry
        self._labels = Counter("labels", "Labels learned.", (), NAMESPACE, registry=registry)
        self._expired = Counter(
            "expired_keys", "Keys that expired without a label.", (), NAMESPACE, registry=registry
        )
        self.rejections = Counter(
            "rejected_requests", "Requests by status.", ["status"], NAMESPACE, registry=registry
        )
        self._exported_counts = self._get_counts()
        routes = (
            ("predict", "POST", self._predict_rows, JSON_TYPE),
            ("label", "POST", self._learn_labels, JSON_TYPE),
            ("snapshot", "POST", self._save_snapshot, JSON_TYPE),
            ("status", "GET", self._get_status, JSON_TYPE),
            ("healthz", "GET", self._get_health, JSON_TYPE),
            ("metrics", "GET", self._render_metrics, CONTENT_TYPE),
        )
        self._endpoints: dict[tuple[str, str], ASGIApp] = {
            (f"/{name}", method): _Endpoint(self, name, handler, media_type)
            for name, method, handler, media_type in routes
        }
        self._router = Router(
            [Route(path, app, methods=[method]) for (path, method), app in self._endpoints.items()],
            redirect_slashes=False,
        )

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        """Handle a request. An exact match skips the router, which costs as much as a model."""
        self.request_count += 1
        app = self._endpoints.get((scope["path"], scope["method"]), self._router)
        return app(scope, receive, send)

    def check_failure(self) -> None:
        """Raise ``failure``, because nothing may be acknowledged after it."""
        if self.failure is not None:
            raise self.failure

    def run_maintenance(self) -> None:
        """Sync the logged predictions, and save a snapshot if one is due."""
        try:
            if self.failure is None:
                self.store.log.sync_file()
                self.store.save_snapshot_if_due()
        except LogFailedError as error:
            self.failure = error

    async def _predict_rows(self, body: bytes) -> bytes:
        items, is_batch = decode_body(body, PREDICT_FORMAT)
        responses = await self._prediction_batcher.submit_items(items)
        self.check_failure()
        return b"[%b]" % b",".join(responses) if is_batch else responses[0]

    async def _learn_labels(self, body: bytes) -> bytes:
        items, _ = decode_body(body, LABEL_FORMAT)
        new_count = sum(await self._label_batcher.submit_items(items))
        self.check_failure()
        self.store.log.sync_file()
        return b'{"learned_count":%d,"duplicate_count":%d}' % (new_count, len(items) - new_count)

    async def _save_snapshot(self, body: bytes) -> bytes:
        self.store.save_snapshot()
        return encode_json({"file": MODEL_NAME, "label_count": self.store.state.label_count})

    async def _get_status(self, body: bytes) -> bytes:
        state = self.store.state
        return encode_json(
            {
                "task": state.served.task,
                "prediction_count": state.prediction_count,
                "label_count": state.label_count,
                "pending_count": len(state.pending),
                "expired_count": state.expired_count,
                "max_pending": state.max_pending,
                "scores": state.compute_scores(),
            }
        )

    async def _get_health(self, body: bytes) -> bytes:
        return b'{"status":"ready"}'

    async def _render_metrics(self, body: bytes) -> bytes:
        counts, counters = self._get_counts(), (self.metrics.rows, self._labels, self._expired)
        for counter, count, exported in zip(counters, counts, self._exported_counts, strict=True):
            counter.inc(count - exported)
        self._exported_counts = counts
        self.metrics.set_gauge("pending_labels", len(self.store.state.pending))
        self.metrics.set_scores(self.store.state.compute_scores())
        return self.metrics.render_text()

    def _get_counts(self) -> tuple[int, int, int]:
        state = self.store.state
        return state.prediction_count, state.label_count, state.expired_count


class _Endpoint:
    """An ASGI application that checks access, reads the body and converts errors to responses."""

    def __init__(self, app: Application, name: str, handler: Handler, media_type: str) -> None:
        self._app, self._handler, self._is_public = app, handler, name == "healthz"
        self._observe_latency = app.metrics.latency.labels(name).observe
        self._content_type = b"content-type", media_type.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, start_time = self._app, time.perf_counter()
        try:
            if not self._is_public:
                check_access(scope["headers"], app.token)
            body = await _read_body(receive)
            app.check_failure()
            content = await self._handler(body)
        except (RequestError, LogFailedError, OSError) as error:
            await self._create_error_response(error)(scope, receive, send)
            return
        self._observe_latency(time.perf_counter() - start_time)
        headers = [self._content_type, (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    def _create_error_response(self, error: Exception) -> Response:
        app = self._app
        if isinstance(error, LogFailedError):
            app.failure = error
            error = RequestError(HTTPStatus.SERVICE_UNAVAILABLE, "The log failed. Retry later.")
        elif isinstance(error, OSError):
            if app.write_error_sequence != app.store.sequence:
                print_note(f"Cannot write to {app.store.directory}: {error.strerror}.")
            app.write_error_sequence = app.store.sequence
            message = f"Cannot write to the state directory: {error.strerror}. Retry later."
            error = RequestError(HTTPStatus.INSUFFICIENT_STORAGE, message)
        assert isinstance(error, RequestError)
        status = int(error.status)
        app.rejections.labels(status).inc()
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_CONTENT):
            app.metrics.bad_rows.inc()
        content = {"error": str(error)} | ({} if error.index is None else {"index": error.index})
        headers = {"www-authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
        return Response(encode_json(content), status, headers, JSON_TYPE)


async def _read_body(receive: Receive) -> bytes:
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise RequestError(HTTPStatus.BAD_REQUEST, "The client disconnected.")
        chunks.append(message.get("body", b""))
        if (size := size + len(chunks[-1])) > MAX_BODY_BYTES:
            raise RequestError(
                HTTPStatus.CONTENT_TOO_LARGE,
                f"The body exceeds the limit of {MAX_BODY_BYTES:,} bytes. Send smaller batches.",
            )
        if not message.get("more_body"):
            return b"".join(chunks)
