"""A sequential trial's strata: a type for each stage, and which of them a history allows."""

from itertools import product
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Assumptions
from cedcli.data.column import Column
from cedcli.designs.sequential.stages import Stage
from cedcli.designs.uptake import UPTAKE, find_types, possible_types

THEN = "_then_"
SHOWN_BY = {"always_taker": 0, "never_taker": 1}  # the assignment that only this type defies


class Strata(NamedTuple):
    types: list[tuple[str, ...]]  # for each stratum, at each stage

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(THEN.join(dict.fromkeys(types)) for types in self.types)

    @property
    def complier(self) -> int:
        return self.names.index("complier")

    def at(self, stage: int) -> list[str]:
        return [types[stage] for types in self.types]

    def possible(self, stages: list[Stage]) -> Array:
        """(person, stratum), given so many stages."""
        result = np.ones((len(stages[0].uptake), len(self.types)), bool)
        for index, stage in enumerate(stages):
            for arm in (0, 1):
                shown = np.array([UPTAKE[name][arm] for name in self.at(index)])
                result &= ~(
                    (stage.assignment == arm)[:, None] & (stage.uptake[:, None] == 1 - shown)
                )
        return result

    def filled(self, index: int, stage: Stage) -> Stage:
        """With the uptake that every stratum would show under a person's assignment."""
        beyond_doubt = [arm for name, arm in SHOWN_BY.items() if name not in self.at(index)]
        blank = np.isnan(stage.uptake) & np.isin(stage.assignment, beyond_doubt)
        return stage._replace(uptake=np.where(blank, stage.assignment, stage.uptake))


def find_strata(assumptions: Assumptions, stages: list[Stage], taken: list[Column]) -> Strata:
    evidence = [(c, each.assignment, each.uptake) for c, each in zip(taken, stages, strict=True)]
    if assumptions.compliance == "by_stage":
        return Strata(list(product(*(find_types(assumptions, *e)[0] for e in evidence))))
    names = find_types(assumptions, *evidence[0])[0]
    if assumptions.strata is None:
        names += [
            name
            for (name, arm), stage in product(SHOWN_BY.items(), stages)
            if np.any(stage.deviated & (stage.assignment == arm))
        ]
    for each in evidence[1:]:
        possible_types(names, *each)
    return Strata([(name,) * len(stages) for name in UPTAKE if name in names])


def contradiction(strata: Strata, stages: list[Stage], column: Column) -> str | None:
    impossible = strata.possible(stages).sum(axis=1) == 0
    if not impossible.any():
        return None
    advice = (
        "To let each stage have a type of its own, write:\n    assumptions: {compliance: by_stage}"
    )
    if len(stages) > 2 or np.any(stages[1].eligible == 0):
        advice = (
            "assumptions.compliance: by_stage lets the type change, but only in a trial of two "
            "stages in which everyone is randomized at both."
        )
    return (
        f"{column.source.name}: {impossible.sum():,} of the {len(impossible):,} people contradict "
        f"constant compliance: {column.source.name_rows(impossible)}. No never-taker, complier or "
        "always-taker could have their assignments and uptakes; ced check lists these histories. "
        f"Leaving them out would bias every effect. {advice}"
    )
