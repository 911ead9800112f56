"""Keeping two jobs from writing the same files.

These are the operating system's record locks. NFS carries them between nodes, and they end with
their process however it dies. Task i is byte i of one empty file, which is never removed.
"""

import errno
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cedcli.errors import InputError

LOCK = ".lock"
EVERY_TASK = 2**30
TAKEN = (errno.EACCES, errno.EAGAIN)


def _lock(file: BinaryIO, start: int, length: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        file.seek(start)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, length)
    else:
        import fcntl

        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)


@contextmanager
def locked(folder: Path, tasks: range | None = None) -> Iterator[None]:
    """For some tasks, or else for the whole folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / LOCK).open("ab")
    except OSError as error:
        raise InputError(f"Cannot write to the output folder {folder}: {error.strerror}.") from None
    with file:
        try:
            for span in [(0, EVERY_TASK)] if tasks is None else [(task, 1) for task in tasks]:
                _lock(file, *span)
        except OSError as error:
            if error.errno in TAKEN:
                raise InputError(
                    f"Another ced is at work in {folder}{'' if tasks is None else ', on this part'}"
                    ". Wait for it to end, or choose another --output."
                ) from None
            warnings.warn(
                f"The file system of {folder} has no locks ({error.strerror}), so nothing keeps "
                "another job from writing there.",
                stacklevel=1,
            )
        yield
