"""The sink that posts alerts to a URL. Any part of the URL may be a secret, so none is shown."""

import os
import re
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import URLError
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request

from streamgauge.errors import InputError
from streamgauge.service.protocol import Record
from streamgauge.service.sinks.outbox import OutboxSink
from streamgauge.version import __version__

REQUEST_TIMEOUT_SECONDS = 5.0

# These may concern one record only. It stays queued, but does not hold back later ones.
_REJECTION_STATUSES = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.CONTENT_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_CONTENT,
)


class WebhookSink[Result](OutboxSink[Result]):
    """Posts each alert as JSON to ``url``, until the response has a 2xx status."""

    def __init__(
        self, url: str, to_alerts: Callable[[Result], Sequence[Record]], *, has_checkpoint: bool
    ) -> None:
        self._url, credentials = _split_credentials(_resolve_url(url))
        self._headers = {
            "Content-Type": "application/json",
            "User-Agent": f"streamgauge/{__version__}",
        }
        if credentials is not None:
            self._headers["Authorization"] = f"Basic {b64encode(credentials).decode()}"
        # Without the default handlers, no redirect is followed and no status is an exception.
        self._opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler()):
            self._opener.add_handler(handler)
        super().__init__("the webhook", to_alerts, has_checkpoint=has_checkpoint)

    def send(self, records: Mapping[int, str]) -> str | None:
        cause = None
        for index, text in records.items():
            if self.is_stopped:
                break
            request = Request(self._url, text.encode(), self._headers)
            try:
                with self._opener.open(request, timeout=REQUEST_TIMEOUT_SECONDS) as response:
                    status = response.status
            except (OSError, HTTPException, ValueError) as error:
                return _describe_error(error)
            if 200 <= status < 300:
                self.acknowledge(index)
                continue
            cause = f"HTTP status {status}"
            if 300 <= status < 400:
                cause += ", a redirect, which is not followed"
            if status not in _REJECTION_STATUSES:
                break
        return cause


def _resolve_url(url: str) -> str:
    """Return the value of the environment variable for ``env:NAME``, and otherwise ``url``."""
    if not (match := re.fullmatch(r"env:(\w+)", url)):
        return url
    if not (value := os.environ.get(match[1], "").strip()):
        raise InputError(f"The environment variable {match[1]} of --webhook is not set.")
    return value


def _split_credentials(url: str) -> tuple[str, bytes | None]:
    """Validate ``url``. Return it without its ``user:password``, and those if it has them."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[!-~]+", url):
        raise InputError(
            "--webhook must be an http:// or https:// URL with a host, in which spaces and "
            "non-ASCII characters are percent-encoded."
        )
    if parts.username is None:
        return url, None
    credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), credentials


def _describe_error(error: Exception) -> str:
    """Describe ``error`` without its message, which may quote the URL or the response."""
    cause = error.reason if isinstance(error, URLError) else error
    match cause:
        case TimeoutError():
            return f"no response within {REQUEST_TIMEOUT_SECONDS:g} s"
        case socket.gaierror():
            return "the host name cannot be resolved"
        case ssl.SSLError():
            return f"TLS error {cause.reason}"
        case OSError(errno=int(code)):
            return os.strerror(code)
    return type(cause).__name__
