"""Many tasks of one step each, taken up where they were left."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from cedcli.jobs.crew import Crew
from cedcli.jobs.progress import Progress
from cedcli.jobs.store import Store
from cedcli.jobs.workers import Work, numerics


class SingleStep:
    """A task of one order. Its result is saved as soon as it comes."""

    def __init__(self, index: int, order: object, store: Store) -> None:
        self._index, self._order, self._store = index, order, store
        self.result: Any = None

    def next_order(self) -> Any:
        return self._order if self.result is None else None

    def record(self, result: Any) -> None:
        self._store.write(self._index, "done", result)
        self.result = result

    def save(self) -> None:
        """There is never anything left to."""


def run_batch(
    work: Work,
    orders: Mapping[int, object],
    store: Store,
    workers: int,
    progress: Progress,
    stage: str,
    records: Iterable[type] = (),
) -> dict[int, Any]:
    """Each order's result, which is plain data or made of those `records`."""
    tasks = {index: SingleStep(index, order, store) for index, order in orders.items()}
    for index, result in store.read(tasks, records):
        tasks[index].result = result
    if left := sum(task.result is None for task in tasks.values()):
        progress.note(f"{left} of {len(tasks)} tasks to do, on {min(workers, left)} CPUs.")
        progress.update(stage, len(tasks) - left, len(tasks))
        with numerics(), warnings.catch_warnings(), Crew(work, tasks, workers) as crew:
            warnings.simplefilter("ignore")  # each task would repeat what was said of the data
            for done, _ in enumerate(crew.carry_out(), len(tasks) - left + 1):
                progress.update(stage, done, len(tasks))
    return {index: task.result for index, task in tasks.items()}
