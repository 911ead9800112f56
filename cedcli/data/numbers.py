"""Numbers as people write them. Whether 1,234 is about one or over a thousand is never guessed."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from cedcli.arrays import Array

LARGEST_NUMBER = 1e100  # its square must not overflow
SAMPLE = 2000  # distinct values, in which to look for the decimal mark
OTHER = {".": ",", ",": "."}
MINUS = "\N{MINUS SIGN}"
GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"  # between thousands
SIGN = f"[+{MINUS}-]?"
EITHER_WAY = {mark: re.compile(rf"{SIGN}[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in OTHER}
# With this decimal mark.
FRACTION = {mark: re.compile(rf"{SIGN}\d*\{mark}\d+([eE][+-]?\d+)?") for mark in OTHER}
GROUPED = {
    mark: re.compile(rf"{SIGN}[1-9]\d{{0,2}}([{other}{GAPS}])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?")
    for mark, other in OTHER.items()
}
# What surveys write for "refused" and the like: -99, 999, 998, 7777, 99.9 and so on.
CODE = re.compile(r"-\d|-?(9+[5-9]?|8{2,}|7{2,}|6{2,})(\.9+)?")


class Reading(NamedTuple):
    numbers: Array  # NaN for all that is not one, or is in doubt
    doubtful: Array


def evidence(labels: Iterable[str]) -> Counter[str]:
    """How many of them can be read with only one of the decimal marks."""
    return Counter(
        mark
        for label in labels
        for mark, other in OTHER.items()
        if (mark in label or label.count(other) > 1)
        and (FRACTION[mark].fullmatch(label) or GROUPED[mark].fullmatch(label))
        and not EITHER_WAY[mark].fullmatch(label)
    )


def _plain(labels: Array, mark: str) -> Array:
    if mark == "," and len(labels):
        # Swapped, a point becomes a comma, and so is not read as a number.
        swapped = "\0".join(labels).translate({ord(","): ".", ord("."): ","}).split("\0")
        labels = np.array(swapped[: len(labels)], object)
    return np.array(pd.to_numeric(labels, errors="coerce"), float)


def read_numbers(labels: Array, declared: str | None, usual: str | None) -> Reading:
    """`usual` is the decimal mark that the rest of the table shows or suggests, if any."""
    shown = evidence(labels[:SAMPLE])
    mark = declared or max(OTHER, key=lambda each: (shown[each], each == usual))
    numbers, doubtful = _plain(labels, mark), np.zeros(len(labels), bool)
    left = np.flatnonzero(np.isnan(numbers))
    grouped = [at for at in left.tolist() if GROUPED[mark].fullmatch(labels[at])]
    proven = any(not EITHER_WAY[OTHER[mark]].fullmatch(labels[at]) for at in grouped)
    signed = [at for at in left.tolist() if labels[at].startswith(MINUS)]
    if not (declared or proven):
        doubtful[grouped], grouped = True, []
    bare = dict.fromkeys(map(ord, GAPS + OTHER[mark]))
    numbers[signed] = _plain(np.array([f"-{labels[at][1:]}" for at in signed], object), mark)
    ungrouped = [labels[at].translate(bare).replace(MINUS, "-") for at in grouped]
    numbers[grouped] = _plain(np.array(ungrouped, object), mark)
    if not (declared or shown or usual == mark):
        doubtful |= [bool(EITHER_WAY[mark].fullmatch(label)) for label in labels]
    return Reading(np.where(doubtful, np.nan, numbers), doubtful)


def lone_codes(numbers: Array) -> list[float]:
    """Of distinct numbers, those that look like codes for missing and lie far from all the rest."""
    ordered = np.sort(numbers[~np.isnan(numbers)]).tolist()
    ends = {*ordered[:4], *ordered[-4:]}
    codes = {each for each in ends if CODE.fullmatch(f"{each:.12g}")}
    rest = [each for each in {*ordered[:5], *ordered[-5:]} if each not in codes]
    if len(rest) < 2:
        return []
    low, high = min(rest), max(rest)
    # Among amounts that cannot be negative, a negative code stands out however wide they range.
    floor = 0 if low >= 0 and len(rest) >= 5 else low - (high - low)
    return sorted(code for code in codes if code < floor or code > high + (high - low) - 1e-9)
