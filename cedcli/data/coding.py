"""Columns as 0 and 1. A swapped coding flips every sign, so none is ever guessed."""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.data.column import Column
from cedcli.errors import listing
from cedcli.text import quoted

# Pairs that can only mean one thing, the label for 1 first.
PLAIN_PAIRS = (("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"))
ARM_PAIRS = (("treatment", "control"), ("treated", "control"), ("intervention", "control"))
MOST_SPELLINGS = 100


class Coded(NamedTuple):
    values: Array  # NaN where missing
    description: str


def _apply(column: Column, one: Array, zero: Array) -> Coded:
    values = np.where(one, 1.0, np.where(zero, 0.0, np.nan))
    sides = [
        f"{listing(column.labels[side].tolist(), most=3)} = {value}"
        for side, value in ((one, 1), (zero, 0))
        if side.any()
    ]
    as_written = np.array_equal(values, column.label_numbers, equal_nan=True)
    as_written &= not column.cells.labelled.any()
    return Coded(values[column.codes], "1/0" if as_written else "; ".join(sides))


def plain_binary(column: Column, *, arms: bool) -> Coded | None:
    """The column under a coding that needs no mapping, if it has one."""
    if np.sum(~column.missing_labels) > MOST_SPELLINGS:
        return None
    pairs = PLAIN_PAIRS + (ARM_PAIRS if arms else ())
    sides = [(column.matches(one), column.matches(zero)) for one, zero in pairs]
    ones, zeros = column.matches("1"), column.matches("0")
    # A value label outranks its number, as when 0 is labelled Treatment.
    if not any(np.any(one & zeros | zero & ones) for one, zero in sides):
        sides.append((ones, zeros))
    for one, zero in sides:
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
    one, zero = column.matches(one_label), column.matches(zero_label)
    if np.any(one & zero):
        raise column.refuse(f"{one_key} and {zero_key} are both '{one_label}'.")
    other = ~(one | zero | column.missing_labels)
    if other.any():
        problem = (
            f"The config allows only '{one_label}' ({one_key}) and '{zero_label}' ({zero_key})."
        )
        if column.role.endswith("assignment"):
            problem += (
                f" To leave out another arm, write under data:\n    keep: {{{quoted(column.name)}: "
                f"[{quoted(one_label)}, {quoted(zero_label)}]}}"
            )
        raise column.refuse_rows(other[column.codes], problem)
    return _apply(column, one, zero)


def ordered(column: Column, levels: list[str]) -> Coded:
    """Scores from 1 upwards."""
    matches = np.array([column.matches(level) for level in levels])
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
    start = f"    {key}: {{column: {quoted(column.name)}"
    if len(kinds) <= 2:
        low, high = [*map(quoted, kinds), "OTHER"][:2]
        return column.refuse(
            f"its values are {listing(kinds)}, and ced does not guess which is which: a swap "
            f"would flip every sign. Under {section}, write one of these:\n"
            f"{start}, {one_key}: {high}, {zero_key}: {low}}}\n"
            f"{start}, {one_key}: {low}, {zero_key}: {high}}}"
        )
    # The rows worth showing are those outside 0/1, or else outside the two commonest values.
    usual = column.matches("0") | column.matches("1")
    if len(set(column.folded[usual])) < 2:
        commonest = present[np.argsort(-np.bincount(column.codes)[present], kind="stable")[:2]]
        usual = np.isin(column.folded, column.folded[commonest])
    problem = f"It must have two values, but has {len(kinds):,}: {listing(kinds)}."
    if not threshold_allowed:
        problem += " To compare two arms of several, name them, and list them under data.keep."
    elif not np.isnan(column.label_numbers[present]).any():
        problem += f" To cut it at a threshold, write under {section}:\n{start}, at_least: NUMBER}}"
    return column.refuse_rows(~(usual | column.missing_labels)[column.codes], problem)
