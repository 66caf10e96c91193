"""Dividing work among workers, and reading ahead on a few threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

_THREADS = min(8, os.cpu_count() or 1)


class Share(NamedTuple):
    """One worker's part of each step."""

    worker: int = 0
    workers: int = 1


def read_ahead[Job, Result](
    read: Callable[[Job], Result], jobs: Iterable[Job], ahead: int = 2 * _THREADS, threads: int = _THREADS
) -> Iterator[Result]:
    """Yield `read(job)` for each job in order, and hold at most `ahead` results before they are asked for.

    These are Python's threads, which it joins before it exits. h5py on one of tf.data's hangs the process at exit.
    """
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(read, job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
