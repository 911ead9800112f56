"""Running groups of chains side by side, each on one BLAS thread."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from cedcli.runs.samplers import Group
from cedcli.runs.tasks import Batch, Job, Sample, WarmUp

Task = WarmUp | Sample
Result = tuple[Group, Batch | None]

_job: Job  # in a worker process


def allotted_cpus() -> int:
    """A scheduler's allotment shows in the affinity mask; `os.cpu_count` ignores it."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def numerics() -> Iterator[None]:
    """One BLAS thread keeps draws reproducible. Overflow is how a path diverges, and is counted."""
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every
    # gradient's temporaries go back to the system and are faulted in again.
    np.empty(30_000_000, np.uint8)
    with threadpool_limits(1), np.errstate(all="ignore"):
        yield


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        multiprocessing.connection.wait([parent.sentinel])
        os._exit(1)


def _prepare_worker(job: Job) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    threadpool_limits(1)
    np.seterr(all="ignore")


def _run_in_worker(index: int, attempt: int, group: Group, task: Task) -> Result:
    return _job.run(index, attempt, group, task)


class Workers:
    """With one worker, tasks run in this process."""

    def __init__(self, job: Job, count: int) -> None:
        self._job, self.count = job, count
        self._pool = None
        if count > 1:
            # Forking saves each worker its imports and a copy of the data, where it is safe.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool = ProcessPoolExecutor(count, context, _prepare_worker, (job,))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def advance(
        self, groups: list[Group], attempt: int, tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Task, Batch | None]]:
        """Take every group through the tasks in order, updating `groups`. Yields each as done."""
        pool = self._pool
        if pool is None:
            for task in tasks:
                for index, group in enumerate(groups):
                    groups[index], batch = self._job.run(index, attempt, group, task)
                    yield index, task, batch
            return
        running: dict[Future[Result], tuple[int, int]] = {}

        def submit(index: int, place: int) -> None:
            if place < len(tasks):
                future = pool.submit(_run_in_worker, index, attempt, groups[index], tasks[place])
                running[future] = index, place

        for index in range(len(groups)):
            submit(index, 0)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, place = running.pop(future)
                groups[index], batch = future.result()
                submit(index, place + 1)
                yield index, tasks[place], batch
