"""Any numeric outcome, as ordered bins whose cuts each regression stretches by its own scale."""

from cedcli.arrays import Array, standardized
from cedcli.model.families.base import Extra, Options
from cedcli.model.families.bins import Bins
from cedcli.model.families.ordinal import Ordinal
from cedcli.model.priors import Prior


class Flexible(Ordinal):
    name = "flexible"
    measure = "mean"
    assumes_shape = False

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        self.location, self.scale = float(values.mean()), float(values.std())
        self._cut_at(Bins(standardized(values, self.location, self.scale), merged=True))
        self.extras = (*self.extras, Extra("scale", Prior("lognormal", (0, 0.25))))

    def _gaps(self, extras: list[Array]) -> Array:
        return super()._gaps(extras) / extras[1]
