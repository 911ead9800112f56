"""What ced raises and warns of, and wording shared by the messages."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """The config, the data or the command cannot be used. The message names cause and place."""


class StoppedError(Exception):
    """A disk filled up or a worker died. Saved work is kept, and the same call resumes from it."""


class UntrustedRunWarning(UserWarning):
    """A run's results were written, but should not be used. The message says why."""


def listing(items: Sequence[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(found: str, valid: Iterable[str]) -> str:
    """A sentence with the valid name nearest to `found`, or with all of them if none is near."""
    names = {name.casefold(): name for name in valid}
    nearest = difflib.get_close_matches(found.casefold(), names, n=1)
    if nearest:
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Choose from: {listing(list(names.values()), most=20)}."
