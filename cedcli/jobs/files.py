"""Files that appear whole or not at all, one at a time or as a set."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cedcli.errors import InputError, StoppedError

WRITING, WRITTEN = ".writing", ".written"


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """A disk that fills up stops a run as a signal does."""
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise StoppedError(f"cannot write to {place}: {reason}.") from None


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Somewhere to write it first."""
    draft = path.with_name(f"{WRITING}-{uuid.uuid4().hex}")
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            _flush(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_new(files: Mapping[Path, bytes], *, overwrite: bool) -> None:
    """All of them or, if one would replace something else, none."""
    for path, content in files.items():
        if path.exists() and not overwrite and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists. Choose another --output, or add --overwrite.")
    for path, content in files.items():
        with whole_file(path) as draft:
            draft.write_bytes(content)


@contextmanager
def whole_set(folder: Path) -> Iterator[Path]:
    """Somewhere to write several files, under the folder's lock. One rename makes them all count.

    They then move into place. If that is cut short, `current` still finds each of them.
    """
    draft = folder / WRITING
    with writing(folder):
        settle(folder)
        draft.mkdir()
        try:
            yield draft
            for path in draft.iterdir():
                _flush(path)
            draft.rename(folder / WRITTEN)
        finally:
            settle(folder)


def settle(folder: Path) -> None:
    """Drop a set that was never complete, and move one that was into place."""
    shutil.rmtree(folder / WRITING, ignore_errors=True)
    if (folder / WRITTEN).is_dir():
        with writing(folder):
            # A record last, since scripts take it for the sign that all is there.
            for path in sorted((folder / WRITTEN).iterdir(), key=lambda at: at.suffix == ".json"):
                path.replace(folder / path.name)
            (folder / WRITTEN).rmdir()


def current(folder: Path, name: str) -> Path:
    return folder / WRITTEN / name if (folder / WRITTEN / name).exists() else folder / name
