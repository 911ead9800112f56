"""Each stage's columns, and where each person's record ends."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config import columns as declared
from cedcli.data.coding import binary
from cedcli.data.column import Column
from cedcli.data.outcome import Outcome, read_outcome
from cedcli.designs.participants import read_arms, read_assignment, read_uptake
from cedcli.designs.reading import Role

NOT_RANDOMIZED = "-"
SYMBOLS = "01" + NOT_RANDOMIZED  # of a history, one for each stage


class Stage(NamedTuple):
    """Arrays have one entry for each person, and NaN for what is not known."""

    eligible: Array
    assignment: Array  # NaN for the ineligible too
    uptake: Array
    probability: Array | None  # of being assigned the treatment
    intermediates: dict[str, Outcome]

    @property
    def reached(self) -> Array:
        return (self.eligible == 0) | ~np.isnan(self.assignment)

    @property
    def deviated(self) -> Array:
        return self.assignment + self.uptake == 1

    @property
    def symbols(self) -> Array:
        """Of the assignment, as places in `SYMBOLS`."""
        return np.nan_to_num(self.assignment, nan=2).astype(int)


def extended(history: Array | int, symbols: Array) -> Array:
    """Histories are numbers in base 3, with a leading 1."""
    return 3 * history + symbols


def spelled(history: int) -> str:
    return "".join(SYMBOLS[int(digit)] for digit in np.base_repr(history, 3)[1:])


def roles(stages: list[declared.Stage]) -> Iterator[Role]:
    """A column may decide eligibility for several stages, and be an intermediate too."""
    named = {each.column for stage in stages for each in stage.intermediates.values()}
    for index, stage in enumerate(stages):
        key = "stages", str(index)
        yield (*key, "assignment"), stage.assignment.column
        yield (*key, "uptake"), stage.uptake.column
        for name, each in stage.intermediates.items():
            yield (*key, "intermediates", name), each.column
        eligible = stage.eligible.column if stage.eligible else None
        for role, column in (("eligible", eligible), ("probability", stage.probability)):
            if column and column not in named:
                named.add(column)
                yield (*key, role), column


def _read_eligible(column: Column, coding: declared.Eligible) -> tuple[Array, str]:
    values, description = binary(column, coding.labels, coding.at_least)
    if not np.any(values == 1):
        raise column.refuse("nobody is eligible, so nobody was randomized at this stage.")
    return values, description


def _read_probability(column: Column, assignment: Array) -> Array:
    values = column.numbers()
    own = np.where(assignment == 1, values, 1 - values)
    invalid = ~np.isnan(assignment) & ~((own > 0) & (own <= 1))
    if invalid.any():
        raise column.refuse_rows(
            invalid,
            "Each must be the chance, from 0 to 1, of being assigned the treatment, and must "
            "allow the assignment that the person got.",
        )
    return values


def read_stage(
    stage: declared.Stage, columns: dict[str, Column], *, first: bool
) -> tuple[Stage, dict[str, str]]:
    """With how each column was coded."""
    assigned, taken = columns[stage.assignment.column], columns[stage.uptake.column]
    coding, eligible = {}, np.ones(len(assigned.codes))
    if stage.eligible:
        column = columns[stage.eligible.column]
        eligible, coding[column.name] = _read_eligible(column, stage.eligible)
    # The ineligible may have any label there, such as "not randomized".
    asked = np.flatnonzero(eligible != 0)
    assignment, uptake = np.full((2, len(eligible)), np.nan)
    read = read_arms if first else read_assignment
    assignment[asked], coding[assigned.name] = read(assigned.take(asked), stage.assignment)
    uptake[asked], coding[taken.name] = read_uptake(taken.take(asked), stage.uptake)
    if stage.eligible:
        unsure = np.isnan(eligible) & ~np.isnan(assignment)
        column.require_present(unsure, "Those rows have an assignment at this stage.")
    if len(np.unique(assignment[~np.isnan(assignment)])) < 2:
        raise assigned.refuse("it does not have both arms, so this stage was not randomized.")

    intermediates = {}
    for name, each in stage.intermediates.items():
        intermediates[name] = read_outcome(columns[each.column], each, each.family)
        coding[each.column] = intermediates[name].description
    probability = None
    if stage.probability:
        probability = _read_probability(columns[stage.probability], assignment)
    return Stage(eligible, assignment, uptake, probability, intermediates), coding


def require_assignments(stages: list[Stage], assigned: list[Column], outcome: Outcome) -> None:
    """Someone with no assignment and a later record neither dropped out nor was randomized."""
    later = ~np.isnan(outcome.values)
    for stage, column in zip(stages[::-1], assigned[::-1], strict=True):
        for each in stage.intermediates.values():
            later = later | ~np.isnan(each.values)
        column.require_present(
            later & ~stage.reached,
            "Those rows go on after it, so they did not drop out. If they were not randomized at "
            "this stage, give the stage an 'eligible' column that is 0 for them.",
        )
        later = later | ~np.isnan(stage.assignment)


def up_to_first_gap(stages: list[Stage], outcome: Outcome) -> tuple[list[Stage], Outcome]:
    """A missing intermediate may have decided the next assignment, so what follows is not used."""
    going = np.ones(len(outcome.values), bool)

    def kept(values: Array) -> Array:
        return np.where(going, values, np.nan)

    result = []
    for stage in stages:
        eligible = kept(stage.eligible)
        going &= stage.reached
        own = Stage(eligible, kept(stage.assignment), kept(stage.uptake), stage.probability, {})
        for name, each in stage.intermediates.items():
            own.intermediates[name] = each._replace(values=kept(each.values))
            going &= ~np.isnan(each.values)
        result.append(own)
    return result, outcome._replace(values=kept(outcome.values))
