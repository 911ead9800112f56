"""Turning what happened into a message on standard error and an exit status."""

import contextlib
import sys
import warnings
from collections.abc import Iterator

import typer

from cedcli.errors import InputError, StoppedError
from cedcli.jobs import signals
from cedcli.text import printable

BAD_INPUT, UNTRUSTED, STOPPED = 2, 3, 75


def _say(prefix: str, message: object) -> None:
    text = "\n".join(map(printable, str(message).split("\n")))
    with contextlib.suppress(OSError):  # the log may be on the disk that has filled up
        print(f"{prefix}: {text}", file=sys.stderr, flush=True)


def _cause_of_stop(error: BaseException) -> str | None:
    if isinstance(error, StoppedError):
        return str(error)
    # A library that a signal interrupts may pass it on as an error of its own.
    if signals.received and not isinstance(error, typer.Exit):
        return f"by {signals.received[0]}."
    return "out of memory." if isinstance(error, MemoryError) else None


@contextlib.contextmanager
def plain_failures() -> Iterator[None]:
    """Only a bug gets past this, and shows a traceback."""
    with signals.stopping_on_signals():
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: _say("Warning", message)
                yield
        except InputError as error:
            _say("Error", error)
            raise typer.Exit(BAD_INPUT) from None
        except (Exception, KeyboardInterrupt) as error:
            if (cause := _cause_of_stop(error)) is None:
                raise
            _say("Stopped", f"{cause} Any saved work is kept; repeat the command to go on from it.")
            raise typer.Exit(STOPPED) from None
