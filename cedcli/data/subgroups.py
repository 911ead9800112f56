"""A column as subgroups: its categories, or the ranges between cut points."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.data.column import Column
from cedcli.data.covariates import category_levels, mostly_numbers
from cedcli.errors import listing
from cedcli.text import never_a_formula

MOST_SUBGROUPS = 10  # of one column; they make 45 differences


class Subgroups(NamedTuple):
    labels: list[str]
    level: Array  # for each person; one past the last where the column is missing


def _ranges(name: str, cuts: Sequence[float]) -> list[str]:
    ends = [f"{cut:.12g}" for cut in cuts]
    inner = [f"{name}>={low} & <{high}" for low, high in pairwise(ends)]
    return [f"{name}<{ends[0]}", *inner, f"{name}>={ends[-1]}"]


def read_subgroups(column: Column, cuts: Sequence[float], *, categorical: bool) -> Subgroups:
    name = never_a_formula(column.name)
    if cuts:
        values = column.numbers()
        labels, level = _ranges(name, sorted(cuts)), np.digitize(values, sorted(cuts))
    elif not categorical and not column.missing.all() and mostly_numbers(column):
        values, level = np.unique(column.numbers(), return_inverse=True)
        values = values[~np.isnan(values)]
        if len(values) > MOST_SUBGROUPS:
            raise column.refuse(
                f"it has {len(values):,} different numbers, so say where to cut it, as in:\n"
                f"    subgroups: [{{column: {column.name}, cuts: [{np.median(values):.3g}]}}]"
            )
        labels = [f"{name}={value:.12g}" for value in values]
    else:
        level, names = category_levels(column)
        gap = int(column.missing.any())  # that level sorts first
        labels, level = [f"{name}={each}" for each in names[gap:]], level - gap
    if not 2 <= len(labels) <= MOST_SUBGROUPS:
        raise column.refuse(
            f"it must make 2 to {MOST_SUBGROUPS} subgroups, but makes {len(labels)}"
            f"{': ' * bool(labels)}{listing(labels, 4)}."
        )
    return Subgroups(labels, np.where(column.missing, len(labels), level))
