"""`assumptions.homogeneity`. Each entry is kept as words: an assumption, then what limits it."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from cedcli.config.fields import Several, as_list, chosen_name

BORROWING = ("4b", "5b")
SEQUENTIAL_IGNORABILITY = "sequential_ignorability"
DECOMPOSITIONS, DONORS = ("nee0", "nee1"), ("never_taker", "always_taker")
_ENTRY = {
    "anyOf": [
        {"enum": [*BORROWING, SEQUENTIAL_IGNORABILITY]},
        {"type": ["string", "object"], "pattern": "^([45][bB]|[sS]equential)"},
    ]
}


def _entries(given: object) -> list[object]:
    """`{4b: NEE0, 5b: NEE1}` is two."""
    return [
        entry
        for item in as_list(given)
        for entry in ([{k: v} for k, v in item.items()] if isinstance(item, dict) else [item])
    ]


def _words(entry: object) -> str:
    if isinstance(entry, dict):
        ((name, limits),) = entry.items()
        words = [name, *filter(None, as_list(limits))]
    else:
        words = str(entry).split() if re.match(r"\d\w ", str(entry)) else [entry]
    name = chosen_name(words[0], (*BORROWING, SEQUENTIAL_IGNORABILITY))
    if words[1:] and name not in BORROWING:
        raise ValueError(f"{name} is for the whole trial, so nothing can limit it.")
    return " ".join([name, *sorted({chosen_name(w, DECOMPOSITIONS + DONORS) for w in words[1:]})])


Homogeneity = Annotated[
    Several[Annotated[str, BeforeValidator(_words)]],
    BeforeValidator(_entries),
    WithJsonSchema({"anyOf": [_ENTRY, {"type": ["array", "null"], "items": _ENTRY}]}),
]


def borrowing(entries: Iterable[str]) -> list[str]:
    """Those under 4b or 5b."""
    return [entry for entry in entries if entry.startswith(BORROWING)]


def covers(entries: Iterable[str], assumption: str, decomposition: str, donor: str) -> bool:
    return any(
        name == assumption
        and decomposition.lower() in ({*limits} & {*DECOMPOSITIONS} or DECOMPOSITIONS)
        and donor in ({*limits} & {*DONORS} or DONORS)
        for name, *limits in map(str.split, entries)
    )
