"""What every design reports its effects as."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Parameters

Key = tuple[str, str, str]  # the estimand, the stratum and the assumption
RATIO = "ratio"


class Effect(NamedTuple):
    """The key of a row of effects.csv."""

    estimand: str
    stratum: str
    assumption: str
    population: str
    subgroup: str = ""

    @property
    def label(self) -> str:
        return f"{self.estimand}[{', '.join(filter(None, self[1:]))}]"


def on_scale(estimand: str, scale: str) -> str:
    """As in PCE_ratio and LATE_ratio(11,00)."""
    name, bracket, rest = estimand.partition("(")
    if name.endswith(f"_{RATIO}"):
        return on_scale(on_scale(name.removesuffix(f"_{RATIO}"), scale), RATIO) + bracket + rest
    return f"{name}_{scale}{bracket}{rest}" if scale else estimand


def is_ratio(estimand: str) -> bool:
    return estimand.partition("(")[0].endswith(RATIO)


def ratio(top: Array, bottom: Array) -> Array:
    """In the trial's own people, a stratum may have no events. None against none is 1."""
    with np.errstate(all="ignore"):
        return np.where(top == bottom, 1, top / bottom)


Draws = dict[Effect, Array]  # each is (chain, draw)


def headline(effects: Iterable[Effect]) -> list[Effect]:
    """The whole trial's effects on the final outcome, as differences."""
    return [
        each
        for each in effects
        if each.estimand.startswith(("ITT", "PCE", "iTME", "NEE", "LATE"))
        and not (each.subgroup or "):" in each.estimand or each.assumption.startswith("sequential"))
        and not is_ratio(each.estimand)
    ]


def focal(effects: Iterable[Effect]) -> list[Effect]:
    """Of those, the few that answer the trial's question, in its first population."""
    own = [each for each in headline(effects) if each.stratum == "complier"]
    own = [each for each in own if each.population == own[0].population]
    pairs = [each for each in own if each.estimand.startswith("LATE(") and "@" not in each.estimand]
    reference = pairs[0].estimand.rpartition(",")[1:] if pairs else ()
    return [each for each in own if each.estimand in ("PCE", "iTME0", "iTME1")] + [
        each for each in pairs if each.estimand.rpartition(",")[1:] == reference
    ]


class DesignEffects(Protocol):
    """A design's own estimands, on one scale."""

    keys: dict[str, list[Key]]  # for each population
    anchors: list[Key]  # those that randomization alone can check

    def __call__(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, Array]:
        """(average, draw, key) in the super-population and, given the `strata`, the finite one."""

    def rest_on_separation(self) -> set[Key]:
        """Those that change if the cells of a mixed group trade outcomes."""
