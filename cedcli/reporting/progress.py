"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from cedcli.runs.schedule import Progress

LOG_EVERY = 10.0  # seconds


class _Clock:
    """Time left, at the pace of the iterations so far."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def left(self, done: int, expected: int) -> str:
        if not done:
            self._started = time.monotonic()  # the search for modes says nothing of the pace
        if not 0 < done < expected:
            return ""
        seconds = round((time.monotonic() - self._started) * (expected - done) / done)
        return f"about {seconds // 60}:{seconds % 60:02} left"


class _Log:
    def __init__(self) -> None:
        self._clock, self._stage, self._written = _Clock(), "", 0.0

    def __call__(self, stage: str, done: int, expected: int) -> None:
        left = self._clock.left(done, expected)
        due = stage != self._stage or time.monotonic() - self._written > LOG_EVERY
        if due and stage != "Checking":
            self._stage, self._written = stage, time.monotonic()
            line = f"{time.strftime('%H:%M:%S')} {stage}: {done / expected:.0%} {left}"
            print(line.rstrip(), file=sys.stderr, flush=True)


@contextmanager
def show_progress(*, quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield lambda stage, done, expected: None
    elif not sys.stderr.isatty():
        yield _Log()
    else:
        columns = TextColumn("{task.description:<14}"), BarColumn(), TaskProgressColumn()
        # No refresh thread: worker processes are forked while the bar is up.
        with Bar(
            *columns,
            TextColumn("{task.fields[left]}"),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
        ) as bar:
            task, clock = bar.add_task("", left=""), _Clock()
            yield lambda stage, done, expected: bar.update(
                task,
                description=stage,
                completed=done,
                total=expected,
                left=clock.left(done, expected),
                refresh=True,
            )
