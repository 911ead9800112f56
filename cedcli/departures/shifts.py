"""Departures that the data cannot see. They leave the posterior alone and only move its effects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedcli.config.homogeneity import borrowing
from cedcli.departures.main_fit import MainFit
from cedcli.departures.points import Point, Rows
from cedcli.designs.effects import Draws, Effect, on_scale
from cedcli.designs.encouragement.contrasts import MOVERS, Split, splits


class Borrowing(NamedTuple):
    """One stratum's use of 4b or 5b, on one scale."""

    split: Split
    stratum: str
    scale: str

    @property
    def name(self) -> str:
        estimand = on_scale(self.split.decomposition.other_routes, self.scale)
        return f"{estimand} {self.split.assumption} {self.stratum}"

    def effect(self, estimand: str, stratum: str, population: str) -> Effect:
        return Effect(on_scale(estimand, self.scale), stratum, self.split.assumption, population)


def borrowings(main: MainFit) -> Iterator[Borrowing]:
    for scale in main.run.record["measures"]:
        for split in splits(main.assumptions["strata"], borrowing(main.assumptions["homogeneity"])):
            yield from (Borrowing(split, name, scale) for name in split.strata if name in MOVERS)


def homogeneity_slopes(main: MainFit, own: Borrowing) -> Draws:
    """For each unit by which the stratum's own mean, or difference, exceeds the borrowed one."""
    each, slopes = own.split.decomposition, {}
    sign = each.departure_sign(own.split.assumption)
    for population in main.study.config.estimands.population:
        parts = {own.stratum: np.array(1.0)}
        parts["all"] = main.draws[Effect("share", own.stratum, "", population)]
        for stratum, part in parts.items():
            slopes[own.effect(each.other_routes, stratum, population)] = sign * part
            slopes[own.effect(each.through_uptake, stratum, population)] = -sign * part
    return slopes


def shifted(main: MainFit, point: Point, slopes: Draws) -> Rows:
    own = {k: main.draws[k] + point.value * v for k, v in slopes.items() if k in main.draws}
    return main.rows_of(point, own, "shift")


def seen_difference(main: MainFit, own: Borrowing) -> tuple[float, bool] | None:
    """The stratum's mean less its donors', in the arm where both have the same uptake.

    And whether that is for like covariates, as it is if the fit has the homogeneity gap.
    """
    each, population = own.split.decomposition, main.populations[0]
    if gap := main.rows.get(Effect(on_scale(each.gap, own.scale), own.stratum, "", population)):
        return gap.mean * (1 if each.held_arm else -1), True
    estimand = on_scale(f"mean({each.held_arm})", own.scale)
    mover, donor = (
        main.rows.get(Effect(estimand, name, "", population))
        for name in (own.stratum, each.donor(own.stratum))
    )
    return (mover.mean - donor.mean, False) if mover and donor else None
