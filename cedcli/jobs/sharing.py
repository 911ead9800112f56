"""What a command's work must offer, to be run whole, in shards or as a job array."""

from pathlib import Path
from typing import Protocol

from cedcli.errors import InputError
from cedcli.jobs.allotment import allotted_cpus
from cedcli.jobs.progress import Progress
from cedcli.jobs.shard import Shard


class Shardable(Protocol):
    folder: Path

    @property
    def tasks(self) -> int: ...

    def memory(self, tasks: range, workers: int) -> float:
        """In bytes."""

    def up_to_date(self, progress: Progress) -> bool:
        """If so, it says so."""

    def run_shard(self, shard: Shard, workers: int, progress: Progress) -> None: ...

    def run(self, workers: int, progress: Progress) -> None:
        """All that the shards have left, and then the results."""


def worker_count(asked: int | None) -> int:
    if asked is not None and asked < 1:
        raise InputError(f"workers must be at least 1, not {asked}.")
    return asked or allotted_cpus()


def carry_out(work: Shardable, shard: Shard | None, workers: int, progress: Progress) -> None:
    if shard is None:
        work.run(workers, progress)
    elif not work.up_to_date(progress):
        work.run_shard(shard, workers, progress)
        progress.note(f"Shard {shard} is done. Once all are, run this again without --shard.")
