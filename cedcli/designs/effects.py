"""What every design reports its effects as."""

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


def ratio(top: Array, bottom: Array) -> Array:
    """In the trial's own people, a stratum may have no events. None against none is 1."""
    with np.errstate(all="ignore"):
        return np.where(top == bottom, 1, top / bottom)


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
