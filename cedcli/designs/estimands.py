"""Every row of effects.csv: a design's estimands by population, scale and subgroup; profiles."""

import copy
from collections.abc import Iterator, Mapping
from itertools import combinations, product

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.designs.averaging import Averaging
from cedcli.designs.effects import DesignEffects, Effect, Key, is_ratio, on_scale
from cedcli.designs.participants import Participants
from cedcli.designs.profiles import Profiles
from cedcli.model.layout import Parameters
from cedcli.model.populations import draw_strata
from cedcli.model.posterior import Posterior


def subgroup_rows(averaging: Averaging) -> Iterator[tuple[str, str, int, int | None]]:
    """A column and a label; the average that it is, and any that is taken from that."""
    first = 1
    for name, (labels, _) in averaging.subgroups.items():
        own = list(enumerate(labels, first))
        yield from ((name, label, at, None) for at, label in own)
        for (less, earlier), (at, later) in combinations(own, 2):
            yield name, f"{later} minus {earlier}", at, less
        first += len(labels)


def _is_scaled(key: Key) -> bool:
    """Shares and intermediates have only one scale."""
    return key[0] != "share" and "):" not in key[0]


def _is_compared(key: Key) -> bool:
    return not (key[0].startswith(("mean", "best")) or is_ratio(key[0]))


class Estimands:
    def __init__(
        self,
        config: Config,
        trial: Participants,
        posterior: Posterior,
        scales: Mapping[str, DesignEffects],
    ) -> None:
        self._posterior, self._scales = posterior, scales
        self._populations = sorted(config.estimands.population, reverse=True)
        averaging = trial.regressors.averaging
        averages = [("", 0, None), *(row[1:] for row in subgroup_rows(averaging))]
        self._profiles = None
        if config.estimands.profiles:
            own = [trial.covariates[name] for name in config.data.plain_covariates]
            self._profiles = Profiles(posterior, averaging.weight / averaging.weight.sum(), own)

        self.effects: list[Effect] = []
        self.rest_on_separation: list[bool] = []
        self._picks: list[tuple[str, str, int, int | None, list[int]]] = []
        for scale, design in scales.items():
            separated = design.rest_on_separation()
            for (label, at, less), population in product(averages, self._populations):
                keys = {
                    place: key
                    for place, key in enumerate(design.keys[population])
                    if (_is_scaled(key) or not scale) and (_is_compared(key) or less is None)
                }
                self._picks.append((scale, population, at, less, list(keys)))
                for key in keys.values():
                    self.effects.append(
                        Effect(on_scale(key[0], scale), *key[1:], population, label)
                    )
                    self.rest_on_separation.append(key in separated)
        for population, key in product(
            self._populations, self._profiles.keys if self._profiles else ()
        ):
            self.effects.append(Effect(*key, population))
            self.rest_on_separation.append(False)
        main = scales[""]
        self.anchors = [key[0] for key in main.anchors]
        self._anchored = [main.keys["super"].index(key) for key in main.anchors]

    def __call__(
        self, parameters: Parameters, generator: np.random.Generator, known: Array | None = None
    ) -> tuple[Array, Array]:
        """(draw, effect), and (draw, anchor) in the super-population whether reported or not.

        People's strata are drawn, unless they are `known`.
        """
        strata: dict[str, Array | None] = {"super": None, "finite": None}
        if "finite" in self._populations:
            strata["finite"] = (
                draw_strata(self._posterior, parameters, generator) if known is None else known
            )
        # With the same random numbers, every scale is of the same drawn outcomes.
        streams = [generator, *(copy.deepcopy(generator) for _ in range(len(self._scales) - 1))]
        found = {
            scale: design(parameters, strata["finite"], stream)
            for (scale, design), stream in zip(self._scales.items(), streams, strict=True)
        }
        columns = []
        for scale, population, at, less, places in self._picks:
            values = found[scale][population]
            columns.append(values[at][:, places] - (0 if less is None else values[less][:, places]))
        if self._profiles:
            columns += [self._profiles(parameters, strata[each]) for each in self._populations]
        return np.hstack(columns), found[""]["super"][0][:, self._anchored]
