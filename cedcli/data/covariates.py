"""Baseline covariates as design columns. Nobody is dropped for a missing one."""

import re
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.data.coding import plain_binary
from cedcli.data.column import Column
from cedcli.errors import listing
from cedcli.jobs.allotment import require_memory

MOST_LEVELS = 100
CELL_BYTES = 48  # the model and the design-based regressions hold several copies of each value
# Money, percentages and grouped digits are numbers written badly, not categories.
NUMBER_LIKE = re.compile(r"[-+(\N{MINUS SIGN}]?[$€£¥]?\s?[-+]?\d[\d\s.,'\u2019]*[%$€£)]?")


class Covariate(NamedTuple):
    columns: dict[str, Array]
    missing: Array = np.zeros(1, bool)  # unless someone lacks it
    description: str = ""  # empty for a number that is used as it stands
    reference: str = ""  # the category that has no column

    @property
    def recorded(self) -> dict[str, Array]:
        """Its columns, less the one that marks where a number was filled in."""
        return {k: v for k, v in self.columns.items() if not k.endswith(" (missing)")}


def require_room(people: int, columns: int) -> None:
    purpose = f"A table of {people:,} people and {columns} or more covariate columns"
    require_memory(people * columns * CELL_BYTES, purpose, "use fewer covariates or categories")


def read_covariate(column: Column, *, categorical: bool) -> Covariate:
    if column.missing.all():
        raise column.refuse("every value is missing. Remove it from the list.")
    if categorical:
        covariate = _categories(column)
    elif coded := plain_binary(column, arms=False):
        described = "" if coded.description == "1/0" else coded.description
        covariate = _numbers(column, coded.values, described)
    elif mostly_numbers(column):
        advice = " If these are categories, also list the column under data.categorical."
        covariate = _numbers(column, column.numbers(advice), "")
    else:
        covariate = _categories(column)
    if not covariate.columns:
        raise column.refuse("it has the same value for everyone. Remove it from the list.")
    return covariate


def mostly_numbers(column: Column) -> bool:
    if column.all_labelled:
        return False
    numeric = ~np.isnan(column.label_numbers)
    for index in np.flatnonzero(~numeric & ~column.missing_labels):
        numeric[index] = bool(NUMBER_LIKE.fullmatch(column.labels[index]))
    present = ~column.missing_labels
    # By rows, or by distinct values: a word such as "refused" may fill most of the rows.
    by_rows = numeric[column.codes][present[column.codes]].mean()
    return bool(by_rows > 0.5 or numeric[present].mean() > 0.5)


def _numbers(column: Column, values: Array, description: str) -> Covariate:
    missing = np.isnan(values)
    columns = {}
    if np.ptp(values[~missing]) > 0:
        columns[column.name] = np.where(missing, values[~missing].mean(), values)
    if missing.any():
        columns[f"{column.name} (missing)"] = missing.astype(float)
    return Covariate(columns, missing, description)


def indicators(level: Array, names: Array, prefix: str = "") -> Covariate:
    """A column for each level but the commonest."""
    require_room(len(level), len(names) - 1)
    sizes = np.bincount(level)
    reference = int(sizes.argmax())
    columns = {
        f"{prefix}{label}": (level == index).astype(float)
        for index, label in enumerate(names)
        if index != reference
    }
    # Rarest first, since that is where a misspelling shows.
    others = [f"'{names[at]}' ({sizes[at]:,})" for at in np.argsort(sizes) if at != reference]
    description = f"{listing(others, most=5)}, against '{names[reference]}' ({sizes[reference]:,})"
    return Covariate(columns, description=description, reference=f"{prefix}{names[reference]}")


def category_levels(column: Column) -> tuple[Array, Array]:
    """Each person's, and their names. Missing is a level of its own."""
    keys = np.where(column.missing_labels, "", column.folded)
    _, first, level_of = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) > MOST_LEVELS:
        raise column.refuse(
            f"as a category it has {len(first):,} levels ({listing(column.labels.tolist(), 3)}), "
            f"and the limit is {MOST_LEVELS}. Group them, or remove it from the list."
        )
    names = np.where(column.missing_labels, "(missing)", column.labels)
    return level_of[column.codes], names[first]


def _categories(column: Column) -> Covariate:
    found, present = indicators(*category_levels(column), f"{column.name}="), ~column.missing_labels
    merged = len(set(column.folded[present])) < present.sum()
    description = found.description + ", letter case ignored" * bool(merged)
    return found._replace(missing=column.missing, description=description)
