"""Console output of all commands: results on standard output, notes on standard error."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from streamgauge.escaping import escape_control_characters

_encoder = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy arrays and scalars


def encode_json(value: Any) -> bytes:
    """Return ``value`` as strict JSON. NaN and infinity become null."""
    return _encoder.encode(value)


def encode_json_lines(values: Iterable[Any]) -> bytes:
    """Return a line of `encode_json` for each of ``values``."""
    return _encoder.encode_lines(values)


def print_json(result: Any) -> None:
    """Print ``result`` as one line of `encode_json`."""
    print_bytes(encode_json_lines([result]))


def print_bytes(content: bytes) -> None:
    """Write UTF-8 ``content`` to standard output, whatever its encoding, and flush it."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(content)
    else:  # a text stream, as in a notebook
        sys.stdout.write(content.decode())
    sys.stdout.flush()


def print_note(text: str) -> None:
    """Print a diagnostic message to standard error, with control characters escaped.

    A write error is ignored, so that a log on a full disk or a closed terminal stops no feed.
    """
    with suppress(OSError):
        sys.stderr.write(escape_control_characters(text) + "\n")  # one call, as threads print too
        sys.stderr.flush()
