"""Worker processes, each on one BLAS thread.

The standard library's pools cannot be stopped at once, and hang if a worker dies in the middle of
sending a result. With a pipe for each worker, its death is simply the end of that pipe.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cedcli.errors import StoppedError
from cedcli.jobs import signals

Work = Callable[[Any], Any]


@contextmanager
def numerics() -> Iterator[None]:
    """One BLAS thread keeps draws reproducible. Overflow is how a path diverges, and is counted."""
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every
    # gradient's temporaries go back to the system and are faulted in again.
    np.empty(30_000_000, np.uint8)
    with threadpool_limits(1), np.errstate(all="ignore"):
        yield


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)


def _serve(work: Work, pipe: Connection) -> None:
    signals.ignore()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        with numerics():
            while True:
                pipe.send(_attempt(work, pipe.recv()))
    except EOFError, OSError:  # the parent has gone
        os._exit(1)


def _attempt(work: Work, order: object) -> object:
    try:
        return work(order)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return error


class Workers:
    """Each is started when first needed. A single worker is this process itself."""

    def __init__(self, work: Work, count: int) -> None:
        # Inside a pool, a process may have no children.
        self._work, self.count = work, 1 if multiprocessing.current_process().daemon else count
        self._processes: dict[Any, BaseProcess] = {}  # by its pipe
        self.busy: dict[Any, int] = {}  # the task that each is on
        self._order: object = None

    def _start(self) -> Connection:
        # Forking saves each worker its imports and a copy of the data, where it is safe.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        pipe, far_end = context.Pipe()
        with signals.held(), far_end:
            process = context.Process(target=_serve, args=(self._work, far_end), daemon=True)
            process.start()
            self._processes[pipe] = process
        return pipe

    @contextmanager
    def _watching(self, pipe: Connection) -> Iterator[None]:
        try:
            yield
        except EOFError, OSError:
            process = self._processes[pipe]
            process.join()
            code = process.exitcode or 0
            cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else "died"
            raise StoppedError(f"a worker {cause}, perhaps for lack of memory.") from None

    def give(self, task: int, order: object) -> None:
        if self.count == 1:
            self.busy[None], self._order = task, order
            return
        pipe = next((each for each in self._processes if each not in self.busy), None)
        pipe = pipe or self._start()
        self.busy[pipe] = task
        with self._watching(pipe):
            pipe.send(order)

    def take(self) -> tuple[int, Any]:
        """The next task to finish its order, and the result."""
        if self.count == 1:
            return self.busy.pop(None), self._work(self._order)
        pipe: Any = wait(list(self.busy))[0]
        with self._watching(pipe):
            result = pipe.recv()
        if isinstance(result, Exception):
            raise result
        return self.busy.pop(pipe), result

    def close(self) -> None:
        for pipe, process in self._processes.items():
            process.kill()
            process.join()
            pipe.close()
        self._processes.clear()
