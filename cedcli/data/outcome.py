"""The outcome column, checked against its family."""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config import columns
from cedcli.data.coding import binary, plain_binary
from cedcli.data.column import Column
from cedcli.errors import InputError
from cedcli.model.families import FAMILIES
from cedcli.model.families.base import Family
from cedcli.model.families.beta_binomial import MOST_TRIALS
from cedcli.model.families.counts import is_count

LARGEST_COUNT = 1e9


class Outcome(NamedTuple):
    family: type[Family]
    values: Array  # NaN where missing
    trials: Array | None  # NaN only where the outcome is missing too
    description: str

    @property
    def rates(self) -> Array:
        """The scale on which effects are reported."""
        return self.values if self.trials is None else self.values / self.trials


def _default_family(column: Column, coded: bool, trials: Column | None) -> str:
    if trials is not None:
        return "beta_binomial"
    if coded or plain_binary(column, arms=False):
        return "bernoulli"
    numbers, present = column.label_numbers, ~column.missing_labels
    kinds = column.folded if np.isnan(numbers[present]).any() else numbers
    return "bernoulli" if len(set(kinds[present])) <= 2 else "flexible"


def read_outcome(
    column: Column, coding: columns.Outcome, trials: Column | None, family_name: str | None
) -> Outcome:
    if column.missing.all():
        raise column.refuse("every value is missing.")
    coded = coding.event is not None or coding.at_least is not None
    family = FAMILIES[family_name or _default_family(column, coded, trials)]
    if family.takes_trials and trials is None:
        raise InputError(f"data.trials: the {family.name} family needs a column of trials.")
    if trials is not None and not family.takes_trials and family.name != "flexible":
        raise InputError(f"data.trials has no effect with the {family.name} family. Remove it.")
    if family.name == "bernoulli":
        labels = {"event": coding.event, "no_event": coding.no_event}
        values, description = binary(column, labels, coding.at_least)
    elif coded:
        raise InputError(
            f"{column.role} is coded as 0 or 1, so its family cannot be {family.name}."
        )
    else:
        values, description = column.numbers(), ""

    present = ~np.isnan(values)
    invalid = present & ~family.accepts(values)
    if invalid.any():
        problem = f"In the {family.name} family each outcome must be {family.requirement}."
        raise column.refuse_rows(invalid, problem)
    sizes = None if trials is None else _read_trials(trials, column, values)
    if np.ptp((values if sizes is None else values / sizes)[present]) == 0:
        raise column.refuse("it is the same for everyone, so there is no effect to estimate.")
    if trials is not None and sizes is not None:
        if family.name == "flexible":
            return Outcome(family, values / sizes, None, f"as a proportion of {trials.name}")
        if family.name == "beta_binomial" and np.any(sizes > MOST_TRIALS):
            problem = (
                f"The beta_binomial family takes at most {MOST_TRIALS:,} trials a row. To model "
                "the proportion itself, write:\n    model: {family: flexible}"
            )
            raise trials.refuse_rows(sizes > MOST_TRIALS, problem)
    return Outcome(family, values, sizes, description)


def read_counts(column: Column, least: int) -> Array:
    values = column.numbers()
    invalid = ~np.isnan(values) & ~(is_count(values - least) & (values <= LARGEST_COUNT))
    if invalid.any():
        problem = f"Each must be a whole number from {least} to {LARGEST_COUNT:,.0f}."
        raise column.refuse_rows(invalid, problem)
    return values


def _read_trials(column: Column, outcome: Column, cases: Array) -> Array:
    trials = read_counts(column, least=1)
    column.require_present(np.isnan(trials) & ~np.isnan(cases), "Those rows have an outcome.")
    if np.any(cases < 0):
        raise outcome.refuse_rows(cases < 0, "A number of cases cannot be negative.")
    if np.any(cases > trials):
        problem = f"That is more cases than the trials in column '{column.name}'."
        raise outcome.refuse_rows(cases > trials, problem)
    return trials
