"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cedcli.jobs.progress import Progress
from cedcli.text import printable

LOG_EVERY = 10.0  # seconds


class _Clock:
    """Time left, at the pace of the iterations that this process has run."""

    def __init__(self) -> None:
        self._started, self._before = 0.0, -1

    def left(self, done: int, expected: int) -> str:
        # Neither the search for modes nor saved work says anything of the pace.
        if self._before in (-1, done):
            self._started, self._before = time.monotonic(), done
        if not self._before < done < expected:
            return ""
        pace = (time.monotonic() - self._started) / (done - self._before)
        seconds = round(pace * (expected - done))
        return f"about {seconds // 60}:{seconds % 60:02} left"


class _Log(Progress):
    def __init__(self) -> None:
        self._clock, self._stage, self._written = _Clock(), "", 0.0

    def update(self, stage: str, done: int, expected: int) -> None:
        left = self._clock.left(done, expected)
        if stage != self._stage or time.monotonic() - self._written > LOG_EVERY:
            self._stage, self._written = stage, time.monotonic()
            self.note(f"{stage}: {done / expected:.0%} {left}".rstrip())

    def note(self, text: str) -> None:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), printable(text), file=sys.stderr, flush=True)


class _Terminal(Progress):
    def __init__(self) -> None:
        from rich.console import Console  # a batch job need not wait for these
        from rich.progress import BarColumn, TaskProgressColumn, TextColumn
        from rich.progress import Progress as Bar

        self.bar = Bar(
            *(TextColumn("{task.description:<14}"), BarColumn(), TaskProgressColumn()),
            TextColumn("{task.fields[left]}"),
            console=Console(stderr=True),
            auto_refresh=False,  # no thread, since workers are forked while the bar is up
            transient=True,
        )
        self._task, self._clock = self.bar.add_task("Preparing", left=""), _Clock()

    def update(self, stage: str, done: int, expected: int) -> None:
        left = self._clock.left(done, expected)
        self.bar.update(
            self._task, description=stage, completed=done, total=expected, left=left, refresh=True
        )

    def note(self, text: str) -> None:
        self.bar.console.out(printable(text), highlight=False)


@contextmanager
def show_progress(*, quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Progress()
    elif not sys.stderr.isatty():
        yield _Log()
    else:
        terminal = _Terminal()
        with terminal.bar:
            yield terminal
