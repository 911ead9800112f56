"""What every design reports its effects as."""

from typing import NamedTuple, Protocol

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Parameters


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


class Estimands(Protocol):
    effects: list[Effect]
    # The super-population effects that randomization alone can check, whichever are reported.
    anchors: list[str]

    def __call__(
        self, parameters: Parameters, generator: np.random.Generator
    ) -> tuple[Array, Array]:
        """(draw, effect) and (draw, anchor)."""

    def rest_on_separation(self) -> list[bool]:
        """Which effects change if the cells of a mixed group trade outcomes."""
