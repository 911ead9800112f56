"""Carrying out independent tasks, and saving them now and then and whenever anything stops them."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, Self

from cedcli.jobs import signals
from cedcli.jobs.workers import Work, Workers

SAVE_EVERY = 5.0  # seconds


class Task(Protocol):
    """A series of orders for a worker. Each may depend on the result of the one before."""

    def next_order(self) -> Any:
        """None if there is no more to do for now."""

    def record(self, result: Any) -> None: ...

    def save(self) -> None:
        """Whatever has been recorded and not yet saved."""


class Crew:
    def __init__(self, work: Work, tasks: Mapping[int, Task], workers: int) -> None:
        self._tasks, self._workers = tasks, Workers(work, min(workers, len(tasks)))
        self._saved = dict.fromkeys(tasks, time.monotonic())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with signals.held():
            self.dismiss()
            if failure:
                self.save()

    def dismiss(self) -> None:
        """Give the workers' memory back."""
        self._workers.close()

    def save(self) -> None:
        with signals.held():
            for task in self._tasks.values():
                task.save()

    def carry_out(self) -> Iterator[None]:
        """Until no task has an order left. Yields after each result."""
        workers, waiting = self._workers, deque(self._tasks)

        def share_out() -> None:
            while waiting and len(workers.busy) < workers.count:
                index = waiting.popleft()
                if (order := self._tasks[index].next_order()) is not None:
                    workers.give(index, order)

        share_out()
        while workers.busy:
            signals.check()
            index, result = workers.take()
            with signals.held():
                self._tasks[index].record(result)
                if time.monotonic() - self._saved[index] >= SAVE_EVERY:
                    self._tasks[index].save()
                    self._saved[index] = time.monotonic()
            waiting.append(index)
            share_out()
            yield
