"""The lock that makes a stateful object safe to call from several threads."""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any, Concatenate, Self, SupportsIndex


class Synchronized:
    """A base class whose instances have a reentrant lock, ``_lock``.

    Each public method that reads or changes the state holds the lock, through `synchronized` or,
    on a per-row path, directly. The lock is a slot, so it is not in ``vars(self)``, and a copy or a
    loaded instance has its own.
    """

    __slots__ = ("_lock",)
    _lock: RLock

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        instance = super().__new__(cls)
        instance._lock = RLock()
        return instance

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return super().__reduce_ex__(max(int(protocol), 2))  # older protocols skip __new__

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))


def synchronized[Instance: Synchronized, **Parameters, Result](
    method: Callable[Concatenate[Instance, Parameters], Result],
) -> Callable[Concatenate[Instance, Parameters], Result]:
    """Make ``method`` hold its instance's lock."""

    @wraps(method)
    def call_with_lock(
        self: Instance, /, *arguments: Parameters.args, **keywords: Parameters.kwargs
    ) -> Result:
        with self._lock:
            return method(self, *arguments, **keywords)

    return call_with_lock
