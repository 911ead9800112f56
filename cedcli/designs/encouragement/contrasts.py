"""The effects of an encouragement, as contrasts of one cell's mean over one stratum's people."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config.homogeneity import BORROWING, DONORS, SEQUENTIAL_IGNORABILITY, covers
from cedcli.designs.effects import RATIO, Key, on_scale, ratio
from cedcli.designs.encouragement.cells import cell_table, observed_groups
from cedcli.designs.encouragement.strata import Strata
from cedcli.designs.uptake import UPTAKE
from cedcli.model.populations import Pool, StratumMeans

MOVERS = ("complier", "defier")  # those whose uptake the encouragement changes


class Decomposition(NamedTuple):
    other_routes: str
    through_uptake: str
    held_arm: int  # uptake is held at what it would be in this arm

    def held(self, stratum: str) -> int:
        return UPTAKE[stratum][self.held_arm]

    def donor(self, stratum: str) -> str:
        """The stratum that has that uptake in both arms."""
        return DONORS[self.held(stratum)]

    @property
    def gap(self) -> str:
        return f"homogeneity_gap{self.held_arm}"

    def departure_sign(self, assumption: str) -> float:
        """The net effect's move, if a stratum's own mean or difference exceeds the borrowed one."""
        # Under 4b the borrowed mean is that of the arm in which uptake is not held.
        return -1.0 if assumption == "4b" and self.held_arm else 1.0

    def other_names(self, stratum: str) -> dict[str, str]:
        """Under which the paper has the same effects."""
        names = {self.other_routes: f"CNEE{self.held(stratum)}"} if stratum in MOVERS else {}
        if stratum == "complier":
            names[self.through_uptake] = f"CACE{1 - self.held_arm}"
        return names


DECOMPOSITIONS = (Decomposition("NEE0", "iTME1", 0), Decomposition("NEE1", "iTME0", 1))


class Split(NamedTuple):
    decomposition: Decomposition
    assumption: str
    strata: list[str]  # whose effect it splits, with "all" if that leaves out no mover


def splits(strata: Sequence[str], homogeneity: Sequence[str]) -> Iterator[Split]:
    movers = [name for name in strata if name in MOVERS]
    for each, assumption in product(DECOMPOSITIONS, BORROWING):
        own = [
            name
            for name in movers
            if each.donor(name) in strata
            and covers(homogeneity, assumption, each.other_routes, each.donor(name))
        ]
        if own:
            yield Split(each, assumption, own + ["all"] * (own == movers))
    for each in DECOMPOSITIONS if SEQUENTIAL_IGNORABILITY in homogeneity else ():
        # Each uptake that is held must be seen in the other arm.
        if {*map(each.held, strata)} <= {UPTAKE[name][1 - each.held_arm] for name in strata}:
            yield Split(each, SEQUENTIAL_IGNORABILITY, ["all"])


class Contrasts:
    def __init__(self, strata: Strata, homogeneity: Sequence[str], *, ratios: bool = False) -> None:
        self._names, self._ratios = strata.names, ratios
        self._cell = cell_table(strata)
        self._splits = list(splits(strata.names, homogeneity))
        wanted = [set(pair) for pair in self._cell.tolist()]
        for decomposition, assumption, own in self._splits:
            for name in {*own} - {"all"}:
                cells = self._net_cells(decomposition, assumption, name)
                wanted[self._names.index(name)].update(cells.tolist())
        self.wanted = [sorted(each) for each in wanted]  # the cells needed for each stratum
        self._groups, self.pools = observed_groups(strata), list[Pool]()
        if SEQUENTIAL_IGNORABILITY in homogeneity:
            for group in np.unique(self._groups):
                members = np.nonzero(self._groups == group)
                self.pools.append(np.column_stack([members[0], self._cell[members]]))
        self.columns = self._cell.max() + 1 + len(self.pools)
        blank = StratumMeans(np.ones((0, len(wanted))), np.ones((0, len(wanted), self.columns)))
        self.keys = [key for key, _ in self._each(blank)]

    def _net_cells(self, decomposition: Decomposition, assumption: str, name: str) -> Array:
        """The cells that stand for a stratum in each arm, were its uptake held fixed.

        5b borrows the donor's difference between arms; 4b only its mean in the arm where the
        stratum is never seen with that uptake.
        """
        cells = self._cell[self._names.index(decomposition.donor(name))].copy()
        if assumption == "4b":
            arm = decomposition.held_arm
            cells[arm] = self._cell[self._names.index(name), arm]
        return cells

    def _ignoring_strata(self, decomposition: Decomposition) -> Array:
        """(stratum, arm): the pool of those seen in that arm with the uptake that is held."""
        uptake = np.array([decomposition.held(name) for name in self._names])
        groups = 2 * np.arange(2) + uptake[:, None]
        return self._cell.max() + 1 + np.searchsorted(np.unique(self._groups), groups)

    def _each(self, strata: StratumMeans) -> Iterator[tuple[Key, Array]]:
        def difference(name: str, cells: Array) -> Array:
            own = strata.means[..., self._names.index(name), :]
            return own[..., cells[1]] - own[..., cells[0]]

        def over_all(values: dict[str, Array]) -> Array:
            """An empty stratum has no effect of its own, and adds nothing to the whole."""
            shares = (strata.shares[..., self._names.index(name)] for name in values)
            pairs = zip(shares, values.values(), strict=True)
            return np.sum([np.where(share > 0, share * each, 0) for share, each in pairs], axis=0)

        means, principal = [dict[str, Array](), dict[str, Array]()], {}
        for stratum, (name, cells) in enumerate(zip(self._names, self._cell, strict=True)):
            yield ("share", name, ""), strata.shares[..., stratum]
            for arm, cell in enumerate(cells):
                means[arm][name] = strata.means[..., stratum, cell]
                yield (f"mean({arm})", name, ""), means[arm][name]
            principal[name] = difference(name, cells)
            yield ("PCE", name, ""), principal[name]
        principal["all"] = over_all(principal)
        yield ("ITT", "all", ""), principal["all"]
        if self._ratios:
            for name in self._names:
                yield (on_scale("PCE", RATIO), name, ""), ratio(means[1][name], means[0][name])
            yield (on_scale("ITT", RATIO), "all", ""), ratio(*map(over_all, means[::-1]))

        under_4b = {}
        for each, assumption, own in self._splits:
            net = {
                name: difference(name, self._net_cells(each, assumption, name))
                for name in own
                if name != "all"
            }
            mediated = {name: principal[name] - net[name] for name in net}
            if assumption == SEQUENTIAL_IGNORABILITY:
                pools = zip(self._names, self._ignoring_strata(each), strict=True)
                net["all"] = over_all({name: difference(name, at) for name, at in pools})
                mediated["all"] = principal["all"] - net["all"]
            elif "all" in own:
                mediated["all"] = over_all(mediated)
                net["all"] = principal["all"] - mediated["all"]
            for name in own:
                routes = {each.other_routes: net[name], each.through_uptake: mediated[name]}
                routes |= {other: routes[key] for key, other in each.other_names(name).items()}
                yield from (((key, name, assumption), values) for key, values in routes.items())
                if assumption == "4b":
                    under_4b[each, name] = net[name]
                elif assumption == "5b" and (each, name) in under_4b:
                    yield (each.gap, name, ""), under_4b[each, name] - net[name]

    def __call__(self, strata: StratumMeans) -> Array:
        """(..., draw, key)"""
        return np.stack([values for _, values in self._each(strata)], axis=-1)
