"""Incremental conversion of text to UTF-8 whose line breaks are line feeds."""

import codecs
import io

import numpy as np

from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError

_MIN_VECTORIZED_LENGTH = 1 << 12
_MAX_MASK_LENGTH = 1 << 17  # a larger temporary array costs page faults


def encode_text(text: str) -> bytes:
    """Return ``text`` in UTF-8, including the lone surrogates that some codecs produce."""
    return text.encode(errors="surrogatepass")


def decode_text(content: bytes) -> str:
    """Invert `encode_text`."""
    return content.decode(errors="surrogatepass")


def count_byte(content: bytes, byte: bytes) -> int:
    """Return ``content.count(byte)``, several times faster for a large ``content``."""
    if len(content) < _MIN_VECTORIZED_LENGTH:
        return content.count(byte)
    data, starts = np.frombuffer(content, np.uint8), range(0, len(content), _MAX_MASK_LENGTH)
    return sum(int(np.count_nonzero(data[i : i + _MAX_MASK_LENGTH] == ord(byte))) for i in starts)


class Transcoder:
    """Converts a stream that starts with ``head``. ``name`` describes its encoding in messages."""

    def __init__(self, head: bytes, options: ReadOptions) -> None:
        encoding = options.encoding or _detect_encoding(head)
        is_fallback = not options.encoding and encoding == "cp1252"
        self.name = "UTF-8 or cp1252" if is_fallback else encoding
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"encoding={encoding!r} is not a known text encoding.") from None
        errors = "replace" if options.skip_bad_rows else "strict"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._is_utf8 = codecs.lookup(encoding).name == "utf-8"

    def convert(self, data: bytes, *, is_final: bool) -> tuple[bytes, bool]:
        """Return the text before the first invalid byte, and whether all of ``data`` is valid."""
        is_idle = self._decoder.getstate() == (b"", 0)
        if self._is_utf8 and is_idle and b"\r" not in data and data.isascii():
            return data, True
        text, is_valid = self._decode(data, is_final=is_final)
        return encode_text(text), is_valid

    def flush_carriage_return(self) -> bytes:
        """Return the line break, if any, that is held back because a line feed could follow."""
        pending_bytes, flags = self._decoder.getstate()
        self._decoder.setstate((pending_bytes, flags & ~1))
        return b"\n" * (flags & 1)

    def _decode(self, data: bytes, *, is_final: bool = False) -> tuple[str, bool]:
        state = self._decoder.getstate()
        try:
            return self._decoder.decode(data, final=is_final), True
        except UnicodeError:
            self._decoder.setstate(state)
        if len(data) <= 1:
            return "", False
        middle = len(data) // 2  # bisect
        text, is_valid = self._decode(data[:middle])
        return text + (self._decode(data[middle:])[0] if is_valid else ""), False


def _detect_encoding(head: bytes) -> str:
    """Return the encoding of ``head``: UTF-8, UTF-16 or cp1252."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head[:40].count(0) > 3:
        return "utf-16-le" if head[1:40:2].count(0) > head[:40:2].count(0) else "utf-16-be"
    if head.isascii():
        return "utf-8"
    # Valid multibyte sequences are rare in cp1252, so they indicate UTF-8 with corrupt bytes.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    invalid_count = text.count("\ufffd") - head.count("\ufffd".encode())
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - invalid_count
    return "utf-8" if invalid_count <= 4 * valid_count else "cp1252"
