"""Signals that ask a job to stop. They act at once, except while work is being saved."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Ctrl-C; a scheduler's cancellation, and its warnings of a time limit; a terminal that closed.
NAMES = ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGHUP")
STOPPING = [getattr(signal, name) for name in NAMES if hasattr(signal, name)]

received: list[str] = []
_holds = 0


def check() -> None:
    """Python drops an exception that is raised inside a destructor, so long loops ask again."""
    if received and not _holds:
        raise KeyboardInterrupt


def _receive(number: int, _: object) -> None:
    received.append(signal.Signals(number).name)
    if len(received) == 1:  # a second one must not cut short the saving that the first began
        check()


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Each raises KeyboardInterrupt. Under `nohup`, a closed terminal still does not."""
    earlier = {
        each: signal.signal(each, _receive)
        for each in STOPPING
        if (each.name, signal.getsignal(each)) != ("SIGHUP", signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        received.clear()


@contextmanager
def held() -> Iterator[None]:
    """A signal that arrives meanwhile takes effect at the end."""
    global _holds
    _holds, before = _holds + 1, len(received)
    try:
        yield
    finally:
        _holds -= 1
    if not before:
        check()


def ignore() -> None:
    """For a worker. Its parent decides what a signal means, and gets the same ones."""
    for number in STOPPING:
        signal.signal(number, signal.SIG_IGN)
