"""Merging of concurrent requests, so that they share one log record and one pass over the model."""

import asyncio
import time
from collections.abc import Callable

from streamgauge.service.http.messages import RequestError

MAX_DELAY_SECONDS = 0.005
# The iterations of the event loop in which a request is read, started and answered.
_IDLE_ITERATIONS = 4


class RequestBatcher[Item, Result]:
    """Processes the requests of one event loop iteration together, in order of arrival.

    Parameters
    ----------
    process_items
        Returns a result for each item. If it raises `RequestError`, it must have changed nothing:
        the requests are then processed separately, so that only the invalid ones fail.
    get_request_count
        Returns the number of requests that the server has received. If given, a batch stays open
        while that increases, for up to `MAX_DELAY_SECONDS`, so that more requests share its sync.
    """

    def __init__(
        self,
        process_items: Callable[[list[Item]], list[Result]],
        get_request_count: Callable[[], int] | None = None,
    ) -> None:
        self._process_items, self._get_request_count = process_items, get_request_count
        self._requests: list[list[Item]] = []
        self._futures: list[asyncio.Future[list[Result]]] = []

    def submit_items(self, items: list[Item]) -> asyncio.Future[list[Result]]:
        """Return the results of the ``items`` of one request."""
        loop = asyncio.get_running_loop()
        if not self._requests:
            loop.call_soon(self._process_when_idle, time.monotonic() + MAX_DELAY_SECONDS, 0, 0)
        self._requests.append(items)
        self._futures.append(future := loop.create_future())
        return future

    def _process_when_idle(self, deadline: float, previous_count: int, idle_count: int) -> None:
        if self._get_request_count is not None and time.monotonic() < deadline:
            count = self._get_request_count()
            if (idle_count := idle_count + 1 if count == previous_count else 0) < _IDLE_ITERATIONS:
                loop = asyncio.get_running_loop()
                loop.call_soon(self._process_when_idle, deadline, count, idle_count)
                return
        requests, futures, self._requests, self._futures = self._requests, self._futures, [], []
        try:
            outcomes = self._process_requests(requests)
        except Exception as error:  # a retry of a request that was applied is idempotent
            outcomes = [error] * len(requests)
        for future, outcome in zip(futures, outcomes, strict=True):
            if future.cancelled():
                continue
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)

    def _process_requests(self, requests: list[list[Item]]) -> list[list[Result] | Exception]:
        try:
            results = self._process_items([item for items in requests for item in items])
        except RequestError as error:
            if len(requests) == 1:
                return [error]
            return [self._process_requests([items])[0] for items in requests]
        stop = 0
        return [results[stop : (stop := stop + len(items))] for items in requests]
