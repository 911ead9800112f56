"""An unfinished run's checkpoints. Each task has files of its own, so shards never meet."""

import contextlib
import hashlib
import json
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cedcli.jobs.archive import read_archive, write_archive
from cedcli.jobs.files import whole_file

CHECKPOINTS, MANIFEST = "checkpoints", "manifest.json"
KEY_LENGTH = 16
TASK_FILE = re.compile(r"task-(\d+)\.([\w-]+)\.npz")


def key_of(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]


@dataclass(frozen=True)
class Store:
    """Its key stands for all that the results depend on, so only work that belongs together meets.

    That also lets a run that will replace a finished one grow beside it.
    """

    folder: Path
    command: str
    key: str

    @classmethod
    def every(cls, folder: Path, command: str) -> list[Store]:
        paths = sorted((folder / CHECKPOINTS).glob(f"{command}-{'[0-9a-f]' * KEY_LENGTH}"))
        return [cls(folder, command, path.name[-KEY_LENGTH:]) for path in paths]

    @property
    def path(self) -> Path:
        return self.folder / CHECKPOINTS / f"{self.command}-{self.key}"

    def describe(self, manifest: dict[str, Any]) -> None:
        with whole_file(self.path / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    def manifest(self) -> dict[str, Any] | None:
        """None if it is absent or damaged."""
        with contextlib.suppress(OSError, ValueError):
            return json.loads((self.path / MANIFEST).read_text(encoding="utf-8"))
        return None

    def labels(self) -> dict[int, list[str]]:
        """Of each task's files."""
        found: dict[int, list[str]] = {}
        for path in sorted(self.path.glob("*.npz")):
            if match := TASK_FILE.fullmatch(path.name):
                found.setdefault(int(match[1]), []).append(match[2])
        return found

    def file(self, task: int, label: str) -> Path:
        return self.path / f"task-{task}.{label}.npz"

    def write(self, task: int, label: str, content: object) -> None:
        with whole_file(self.file(task, label)) as draft:
            write_archive(draft, (self.key, task, content))

    def read(self, tasks: Iterable[int], records: Iterable[type]) -> Iterator[tuple[int, Any]]:
        """The contents of those tasks' files, in the order of their labels."""
        labels = self.labels()
        for task, label in [(each, name) for each in tasks for name in labels.get(each, ())]:
            saved = read_archive(path := self.file(task, label), records)
            if saved and saved[:2] == (self.key, task):
                yield task, saved[2]
            elif saved:
                warnings.warn(f"{path} belongs to another run, so it is not used.", stacklevel=1)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    @classmethod
    def remove_every(cls, folder: Path, *commands: str) -> None:
        """Under the whole folder's lock."""
        for store in (each for command in commands for each in cls.every(folder, command)):
            store.remove()
        with contextlib.suppress(OSError):  # unless something else is in it
            (folder / CHECKPOINTS).rmdir()
