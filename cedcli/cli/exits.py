"""Turning what happened into a message on standard error and an exit status."""

import signal
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

import typer

from cedcli.errors import InputError
from cedcli.text import printable

BAD_INPUT, UNTRUSTED, STOPPED = 2, 3, 75


def _say(prefix: str, message: object) -> None:
    print(f"{prefix}:", "\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


@contextmanager
def plain_failures() -> Iterator[None]:
    """Only a bug gets past this, and shows a traceback."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("Warning", message)
            yield
    except InputError as error:
        _say("Error", error)
        raise typer.Exit(BAD_INPUT) from None
    except (KeyboardInterrupt, BrokenExecutor) as error:
        cause = "a worker was killed" if isinstance(error, BrokenExecutor) else "interrupted"
        _say(
            "Stopped", f"{cause}. Earlier results are untouched; repeat the command to start again."
        )
        raise typer.Exit(STOPPED) from None
    finally:
        signal.signal(signal.SIGTERM, earlier)
