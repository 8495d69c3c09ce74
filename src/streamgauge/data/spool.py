"""Storage of parsed rows for repeated iteration: in memory up to a limit, then on disk."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO, Any

MAX_MEMORY_BYTES = 16 << 20


class Spool[T]:
    """Objects that are appended once and then read many times, as copies, from any thread.

    The temporary file is anonymous, so it is deleted even if the process is killed, and no other
    process can change what is unpickled. Pickling a spool copies its objects.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._in_memory: list[tuple[bytes, list[pickle.PickleBuffer]]] = []
        self._byte_count = 0
        self._offsets: list[int] = []
        self._lock = threading.Lock()
        for item in items:
            self.append(item)

    def append(self, item: T) -> None:
        """Append an object whose arrays will not change. All calls precede the first iteration."""
        if self._byte_count <= MAX_MEMORY_BYTES:
            buffers: list[pickle.PickleBuffer] = []
            content = pickle.dumps(item, protocol=5, buffer_callback=buffers.append)
            self._byte_count += len(content) + sum(buffer.raw().nbytes for buffer in buffers)
            if self._byte_count <= MAX_MEMORY_BYTES:
                self._in_memory.append((content, buffers))
                return
        try:
            offset = self._file.tell()
            pickle.dump(item, self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            raise OSError(
                f"Cannot write the parsed rows to {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a directory with more free space."
            ) from None
        self._offsets.append(offset)

    def __iter__(self) -> Iterator[T]:
        for content, buffers in self._in_memory:
            yield pickle.loads(content, buffers=[bytearray(buffer.raw()) for buffer in buffers])
        for offset in self._offsets:
            with self._lock:
                self._file.seek(offset)
                item = pickle.load(self._file)
            yield item

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
