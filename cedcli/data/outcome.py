"""The outcome column, checked against its family."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.config import columns
from cedcli.data.coding import binary, ordered, plain_binary
from cedcli.data.column import Column
from cedcli.errors import InputError
from cedcli.model.families import FAMILIES
from cedcli.model.families.base import Family, Options
from cedcli.model.families.beta_binomial import MOST_TRIALS
from cedcli.model.families.counts import is_count
from cedcli.model.families.ordinal import MOST_LEVELS

LARGEST_COUNT = 1e9


class Outcome(NamedTuple):
    family: type[Family]
    values: Array  # NaN where missing; negative for a censored time
    trials: Array | None  # or the exposure; NaN only where the outcome is missing too
    description: str
    options: Options = Options()
    pseudo: Mapping[str, Array] = {}  # what stands for censored times, on each scale

    @property
    def rates(self) -> Array:
        """The scale on which effects are reported."""
        if self.pseudo:
            return np.where(np.isnan(self.values), np.nan, self.pseudo[""])
        return self.values if self.trials is None else self.values / self.trials


class Companions(NamedTuple):
    """The columns that say what an outcome is out of, and whether it was censored."""

    trials: Column | None = None
    exposure: Column | None = None
    event: Column | None = None


def _default_family(column: Column, coding: columns.Outcome, beside: Companions) -> str:
    for given, name in zip(beside, ("beta_binomial", "flexible", "weibull"), strict=True):
        if given is not None:
            return name
    if coding.levels:
        return "ordinal"
    if coding.is_binary or plain_binary(column, arms=False):
        return "bernoulli"
    numbers, present = column.label_numbers, ~column.missing_labels
    kinds = column.folded if np.isnan(numbers[present]).any() else numbers
    return "bernoulli" if len(pd.unique(kinds[present])) <= 2 else "flexible"


def _require_companions(family: type[Family], beside: Companions) -> None:
    takes = family.takes_trials, family.takes_exposure, family.censored
    for key, given, taken in zip(beside._fields, beside, takes, strict=True):
        if given is None and taken and key != "exposure":
            raise InputError(f"data.{key}: the {family.name} family needs this column.")
        if given is not None and not taken and (family.name != "flexible" or key == "event"):
            advice = ", or name weibull or lognormal_survival" * (key == "event")
            raise InputError(
                f"data.{key} has no effect with the {family.name} family. Remove it{advice}."
            )


def _read_values(
    column: Column, coding: columns.Outcome, family: type[Family]
) -> tuple[Array, str]:
    if family.name == "bernoulli" and not coding.levels:
        return binary(column, coding.labels, coding.at_least)
    if coding.is_binary or (coding.levels and family.name not in ("ordinal", "flexible")):
        coded = "as levels" if coding.levels else "as 0 or 1"
        raise InputError(f"{column.role} is coded {coded}, so its family cannot be {family.name}.")
    if coding.levels:
        return ordered(column, coding.levels)
    advice = f" For ordered words, list them under {column.role}.levels, lowest first."
    values = column.numbers(advice * (family.name in ("ordinal", "flexible")))
    shown = np.flatnonzero(column.cells.labelled & ~column.missing_labels)
    scores = sorted((column.label_numbers[at], column.labels[at]) for at in shown)
    return values, "; ".join(f"{label} = {score:g}" for score, label in scores[:MOST_LEVELS])


def read_outcome(
    column: Column,
    coding: columns.Outcome,
    family_name: str | None,
    beside: Companions = Companions(),  # noqa: B008
) -> Outcome:
    """Censoring is left to the caller."""
    if column.missing.all():
        raise column.refuse("every value is missing.")
    family = FAMILIES[family_name or _default_family(column, coding, beside)]
    _require_companions(family, beside)
    values, description = _read_values(column, coding, family)
    present = ~np.isnan(values)
    invalid = present & ~family.accepts(values)
    if invalid.any():
        problem = f"In the {family.name} family each outcome must be {family.requirement}."
        raise column.refuse_rows(invalid, problem)
    if family.name == "ordinal" and (count := len(np.unique(values[present]))) > MOST_LEVELS:
        raise column.refuse(
            f"it has {count:,} different values, and the ordinal family takes {MOST_LEVELS}. "
            "The flexible family takes any number."
        )
    sizes, out_of = None, beside.trials or beside.exposure
    if out_of:
        sizes = _read_trials(out_of, column, values) if beside.trials else _read_exposure(out_of)
        out_of.require_present(np.isnan(sizes) & present, "Those rows have an outcome.")
    if np.ptp((values if sizes is None else values / sizes)[present]) == 0:
        raise column.refuse("it is the same for everyone, so there is no effect to estimate.")
    if out_of and sizes is not None:
        if family.name == "flexible":
            kind = "as a proportion of" if beside.trials else "per unit of"
            return Outcome(family, values / sizes, None, f"{kind} {out_of.name}")
        if family.name == "beta_binomial" and np.any(sizes > MOST_TRIALS):
            problem = (
                f"The beta_binomial family takes at most {MOST_TRIALS:,} trials a row. To model "
                "the proportion itself, write:\n    model: {family: flexible}"
            )
            raise out_of.refuse_rows(sizes > MOST_TRIALS, problem)
    return Outcome(family, values, sizes, description)


def read_counts(column: Column, least: int) -> Array:
    values = column.whole_numbers()
    invalid = ~np.isnan(values) & ~(is_count(values - least) & (values <= LARGEST_COUNT))
    if invalid.any():
        problem = f"Each must be a whole number from {least} to {LARGEST_COUNT:,.0f}."
        raise column.refuse_rows(invalid, problem)
    return values


def _read_trials(column: Column, outcome: Column, cases: Array) -> Array:
    trials = read_counts(column, least=1)
    if np.any(cases < 0):
        raise outcome.refuse_rows(cases < 0, "A number of cases cannot be negative.")
    if np.any(cases > trials):
        problem = f"That is more cases than the trials in column '{column.name}'."
        raise outcome.refuse_rows(cases > trials, problem)
    return trials


def _read_exposure(column: Column) -> Array:
    exposure = column.numbers()
    if np.any(exposure <= 0):
        problem = "Each must be above 0. For someone never at risk, leave it and the outcome blank."
        raise column.refuse_rows(exposure <= 0, problem)
    return exposure
