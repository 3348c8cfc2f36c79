"""Runs jobs side by side: on threads of this computer, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from cellwright_models.errors import InputError, missing_extra
from cellwright_models.shortages import ShortageError

MOST_THREADS, CONNECT_S = 4, 10
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Any]
    share: Callable[[Any], Any]
    """Sends a large argument to the workers once, and gives what stands for it."""
    count: int

    def map(self, job: Callable[..., Result], arguments: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """In order. Arguments are drawn only as workers come free, so a long list of logs is never all in memory."""
        waiting: deque[Any] = deque()
        for each in arguments:
            waiting.append(self.submit(job, *each))
            if len(waiting) > self.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def workers_at(address: str | None) -> Iterator[Workers]:
    if address is None:
        pool = ThreadPoolExecutor(count := min(os.cpu_count() or 1, MOST_THREADS))
        try:
            yield Workers(pool.submit, lambda value: value, 2 * count)
        finally:
            pool.shutdown(cancel_futures=True)
        return
    with missing_extra("--dask", "dask"):
        from distributed import Client, KilledWorker
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"{address}: no Dask scheduler answers there. Give its address, as tcp://HOST:8786.") from None
    with client:
        if not (count := sum(client.nthreads().values())):
            raise InputError(f"{address}: the cluster has no workers. Start some with `dask worker {address}`.")
        try:
            yield Workers(
                lambda job, *arguments: client.submit(job, *arguments, pure=False),
                lambda value: client.scatter([value], hash=False)[0],
                2 * count,
            )
        # A job is cancelled when the data that it was sent is lost with a worker.
        except (CancelledError, KilledWorker):
            raise ShortageError(
                f"{address}: a worker died, most likely of too little memory. Give each more, or lower most_rows."
            ) from None
