"""Columns as 0 and 1. A swapped coding flips every sign, so none is ever guessed."""

import json
import re
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.data.column import Column
from cedcli.errors import listing
from cedcli.text import fold

# Pairs that can only mean one thing, the label for 1 first.
PLAIN_PAIRS = (("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"))
ARM_PAIRS = (("treatment", "control"), ("treated", "control"))


class Coded(NamedTuple):
    values: Array  # NaN where missing
    description: str


def _matches(column: Column, label: str) -> Array:
    """Which of the column's labels are this one, whatever the letter case; 1.0 is 1."""
    same = column.folded == fold(label)
    if re.fullmatch(r"[+-]?\d+(\.\d+)?", label):
        same = same | (column.label_numbers == float(label))
    return same


def _apply(column: Column, one: Array, zero: Array) -> Coded:
    values = np.where(one, 1.0, np.where(zero, 0.0, np.nan))
    sides = [
        f"{listing(column.labels[side].tolist(), most=3)} = {value}"
        for side, value in ((one, 1), (zero, 0))
        if side.any()
    ]
    as_written = np.array_equal(values, column.label_numbers, equal_nan=True)
    return Coded(values[column.codes], "1/0" if as_written else "; ".join(sides))


def plain_binary(column: Column, *, arms: bool) -> Coded | None:
    """The column under a coding that needs no mapping, if it has one."""
    for pair in PLAIN_PAIRS + (ARM_PAIRS if arms else ()):
        one, zero = (_matches(column, label) for label in pair)
        if np.all(one | zero | column.missing_labels):
            return _apply(column, one, zero)
    return None


def binary(
    column: Column,
    labels: dict[str, str | None],
    at_least: float | None = None,
    *,
    threshold_allowed: bool = True,
) -> Coded:
    """`labels` maps the config's two keys, the one for 1 first, to what it gave for them."""
    if at_least is not None:
        numbers = column.numbers()
        values = np.where(np.isnan(numbers), np.nan, numbers >= at_least)
        return Coded(values, f"at least {at_least:g} = 1; less = 0")
    (one_key, one_label), (zero_key, zero_label) = labels.items()
    if one_label is None or zero_label is None:
        coded = plain_binary(column, arms=one_key == "treated")
        if coded is None:
            raise _no_coding(column, one_key, zero_key, threshold_allowed)
        return coded
    one, zero = _matches(column, one_label), _matches(column, zero_label)
    if np.any(one & zero):
        raise column.refuse(f"{one_key} and {zero_key} are both '{one_label}'.")
    other = ~(one | zero | column.missing_labels)
    if other.any():
        problem = (
            f"The config allows only '{one_label}' ({one_key}) and '{zero_label}' ({zero_key})."
        )
        raise column.refuse_rows(other[column.codes], problem)
    return _apply(column, one, zero)


def ordered(column: Column, levels: list[str]) -> Coded:
    """Scores from 1 upwards."""
    matches = np.array([_matches(column, level) for level in levels])
    if np.any(matches.sum(axis=0) > 1):
        raise column.refuse("two of its levels are the same label.")
    other = ~(matches.any(axis=0) | column.missing_labels)
    if other.any():
        raise column.refuse_rows(other[column.codes], f"Its levels are {listing(levels, 30)}.")
    scores = np.where(matches.any(axis=0), 1 + matches.argmax(axis=0), np.nan)
    return Coded(scores[column.codes], "; ".join(f"{k} = {at}" for at, k in enumerate(levels, 1)))


def _no_coding(column: Column, one_key: str, zero_key: str, threshold_allowed: bool) -> Exception:
    present = np.flatnonzero(~column.missing_labels)
    kinds = sorted(set(column.folded[present]))
    section, _, key = column.role.rpartition(".")
    start = f"    {key}: {{column: {_quote(column.name)}"
    if len(kinds) <= 2:
        low, high = [*map(_quote, kinds), "OTHER"][:2]
        return column.refuse(
            f"its values are {listing(kinds)}, and ced does not guess which is which: a swap "
            f"would flip every sign. Under {section}, write one of these:\n"
            f"{start}, {one_key}: {high}, {zero_key}: {low}}}\n"
            f"{start}, {one_key}: {low}, {zero_key}: {high}}}"
        )
    # The rows worth showing are those outside 0/1, or else outside the two commonest values.
    usual = _matches(column, "0") | _matches(column, "1")
    if len(set(column.folded[usual])) < 2:
        commonest = present[np.argsort(-np.bincount(column.codes)[present], kind="stable")[:2]]
        usual = np.isin(column.folded, column.folded[commonest])
    problem = f"It must have two values, but has {len(kinds):,}: {listing(kinds)}."
    if threshold_allowed and not np.isnan(column.label_numbers[present]).any():
        problem += f" To cut it at a threshold, write under {section}:\n{start}, at_least: NUMBER}}"
    return column.refuse_rows(~(usual | column.missing_labels)[column.codes], problem)


def _quote(text: str) -> str:
    """As YAML that reads back as this text."""
    return text if re.fullmatch(r"\w[\w .-]*", text) else json.dumps(text, ensure_ascii=False)
