"""The effects of an encouragement, as contrasts of one cell's mean over one stratum's people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.encouragement.model import cell_table
from cedcli.designs.encouragement.strata import Strata
from cedcli.model.populations import StratumMeans


class Decomposition(NamedTuple):
    other_routes: str
    through_uptake: str
    donor: str  # the stratum whose uptake is, in both arms, what this holds fixed
    held_arm: int  # the arm in which compliers have that uptake


DECOMPOSITIONS = (
    Decomposition("NEE0", "iTME1", "never_taker", held_arm=0),
    Decomposition("NEE1", "iTME0", "always_taker", held_arm=1),
)


class Contrasts:
    def __init__(self, strata: Strata, homogeneity: Sequence[str]) -> None:
        self._names = strata.names
        self._complier = strata.names.index("complier")
        self._cell = cell_table(strata)
        self._splits = [
            (decomposition, assumption, self._net_cells(decomposition, assumption))
            for decomposition in DECOMPOSITIONS
            if decomposition.donor in strata.names
            for assumption in sorted(homogeneity)
        ]
        wanted = [set(pair) for pair in self._cell.tolist()]
        wanted[self._complier].update(cell for *_, pair in self._splits for cell in pair)
        self.wanted = [sorted(each) for each in wanted]  # the cells needed for each stratum
        blank = StratumMeans(
            np.ones((0, len(wanted))), np.ones((0, len(wanted), self._cell.max() + 1))
        )
        self.keys = [key for key, _ in self._each(blank)]

    def _net_cells(self, decomposition: Decomposition, assumption: str) -> Array:
        """The cells that stand for compliers in each arm, were their uptake held fixed.

        5b borrows the donor's difference between arms; 4b only its mean in the arm where
        compliers are never seen with that uptake.
        """
        cells = self._cell[self._names.index(decomposition.donor)].copy()
        if assumption == "4b":
            cells[decomposition.held_arm] = self._cell[self._complier, decomposition.held_arm]
        return cells

    def _each(self, strata: StratumMeans) -> Iterator[tuple[tuple[str, str, str], Array]]:
        def difference(stratum: int, cells: Array) -> Array:
            return strata.means[:, stratum, cells[1]] - strata.means[:, stratum, cells[0]]

        def part_of_all(stratum: int, effect: Array) -> Array:
            """An empty stratum has no effect of its own, and adds nothing to the whole."""
            return np.where(strata.shares[:, stratum] > 0, strata.shares[:, stratum] * effect, 0)

        principal = [difference(stratum, cells) for stratum, cells in enumerate(self._cell)]
        for stratum, name in enumerate(self._names):
            yield ("share", name, ""), strata.shares[:, stratum]
            for arm, cell in enumerate(self._cell[stratum]):
                yield (f"mean({arm})", name, ""), strata.means[:, stratum, cell]
            yield ("PCE", name, ""), principal[stratum]
        overall = np.sum([part_of_all(*each) for each in enumerate(principal)], axis=0)
        yield ("ITT", "all", ""), overall
        for (net_name, mediated_name, *_), assumption, cells in self._splits:
            net = difference(self._complier, cells)
            mediated = principal[self._complier] - net
            mediated_overall = part_of_all(self._complier, mediated)
            yield (net_name, "complier", assumption), net
            yield (mediated_name, "complier", assumption), mediated
            yield (net_name, "all", assumption), overall - mediated_overall
            yield (mediated_name, "all", assumption), mediated_overall

    def __call__(self, strata: StratumMeans) -> Array:
        """(draw, key)"""
        return np.column_stack([values for _, values in self._each(strata)])
