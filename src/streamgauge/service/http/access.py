"""The decision whether a client may use the server."""

import hmac
import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from http import HTTPStatus

from streamgauge.service.http.messages import RequestError

TOKEN_VARIABLE = "STREAMGAUGE_TOKEN"


def check_access(headers: Iterable[tuple[bytes, bytes]], token: bytes | None) -> None:
    """Require the bearer ``token``. Without one, reject the requests that a web page can make.

    A browser adds Origin to every POST. A page whose own name resolves to a loopback address
    (DNS rebinding) needs no Origin for a GET, but has that name in Host.
    """
    if token is not None:
        scheme, _, credentials = dict(headers).get(b"authorization", b"").partition(b" ")
        if not (hmac.compare_digest(credentials.strip(), token) and scheme.lower() == b"bearer"):
            raise RequestError(
                HTTPStatus.UNAUTHORIZED,
                f"Send the header 'Authorization: Bearer TOKEN', with {TOKEN_VARIABLE} as TOKEN.",
            )
        return
    for name, value in headers:
        if name == b"origin" or (name == b"host" and not _is_loopback_host(value)):
            raise RequestError(
                HTTPStatus.FORBIDDEN,
                f"A request with this {name.decode().title()} header could come from a web page, "
                f"so it requires a bearer token. Start the server with {TOKEN_VARIABLE}.",
            )


@lru_cache(maxsize=16)
def _is_loopback_host(header: bytes) -> bool:
    host = re.sub(r":\d*$", "", header.decode("latin-1")).strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
