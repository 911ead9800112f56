"""From a table's rows to the trial's people: those that are kept, and one row for each."""

from collections.abc import Mapping

import numpy as np

from cedcli.arrays import Array
from cedcli.config.rows import Condition
from cedcli.data.cells import MOST_ROWS
from cedcli.data.column import Column
from cedcli.data.outcome import read_counts
from cedcli.data.table import ID_ROLES
from cedcli.errors import suggestion


def _among(column: Column, values: list[str]) -> Array:
    found = []
    for value in values:
        found.append(column.labels == value if column.role in ID_ROLES else column.matches(value))
        if not found[-1].any():
            advice = suggestion(value, column.labels[:1000].tolist())
            raise column.refuse(f"no row has '{value}', which data.keep names. {advice}")
    return np.any(found, axis=0)[column.codes]


def _meeting(column: Column, condition: Condition) -> tuple[Array, str]:
    """The rows, and the condition in words."""
    kept, words = np.ones(len(column.codes), bool), []
    if condition.one_of:
        kept &= _among(column, condition.one_of)
        words.append(" or ".join(condition.one_of))
    if condition.none_of:
        kept &= ~_among(column, condition.none_of)
        words.append(f"not {' or '.join(condition.none_of)}")
    for word, limit, test in (
        ("at least", condition.at_least, np.greater_equal),
        ("below", condition.below, np.less),
    ):
        if limit is not None:
            kept &= test(column.numbers(), limit)
            words.append(f"{word} {limit:g}")
    gaps = 0 if column.role in ID_ROLES else np.sum(column.missing & ~kept)
    left_out = f" ({gaps:,} lack it, and are left out)" * bool(gaps)
    return kept, f"{column.name} is {' and '.join(words)}{left_out}"


def _taken(columns: dict[str, Column], rows: Array) -> dict[str, Column]:
    return {name: column.take(rows) for name, column in columns.items()}


def keep_rows(columns: dict[str, Column], keep: Mapping[str, Condition]) -> dict[str, Column]:
    each, words = zip(*(_meeting(columns[name], own) for name, own in keep.items()), strict=True)
    kept, column, rule = np.all(each, axis=0), columns[next(iter(keep))], " and ".join(words)
    if not kept.any():
        raise column.refuse(f"data.keep leaves no row: in none of them {rule}.")
    column.source.notes.append(f"Kept {kept.sum():,} of {len(kept):,} rows, in which {rule}.")
    return _taken(columns, np.flatnonzero(kept))


def one_row_each(columns: dict[str, Column], frequency: str) -> dict[str, Column]:
    """Expand a table of counts."""
    counts = read_counts(columns[frequency], least=0)
    columns[frequency].require_present(np.isnan(counts), "Each row needs its number of people.")
    if not 0 < counts.sum() <= MOST_ROWS:
        problem = f"it adds up to {counts.sum():,.0f} people, not 1 to {MOST_ROWS:,}."
        raise columns[frequency].refuse(problem)
    return _taken(columns, np.arange(len(counts)).repeat(counts.astype(int)))
