"""From draws of the parameters to draws of a sequential trial's effects."""

from collections.abc import Iterator

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.designs.effects import RATIO, Key, on_scale, ratio
from cedcli.designs.sequential.correction import SignedCorrection
from cedcli.designs.sequential.crowds import FiniteCrowds, SuperCrowds
from cedcli.designs.sequential.eligibility import Eligibility
from cedcli.designs.sequential.model import Measurement, measurements
from cedcli.designs.sequential.paths import Crowd, Paths
from cedcli.designs.sequential.regimes import Menu
from cedcli.designs.sequential.trial import Trial
from cedcli.designs.sequential.weights import Weights
from cedcli.model.families.base import Family
from cedcli.model.families.flexible import Flexible
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.shares import ShareCorrection, in_place_of


def _is_corrected(config: Config, trial: Trial, measurement: Measurement) -> bool:
    """With a type for each stage, so many strata mix that they take up any misfit of a slope."""
    family = measurement.observed.family
    overflexible = config.assumptions.compliance == "by_stage" and bool(trial.design.names)
    return family is Flexible or (overflexible and not family.assumes_shape)


class SequentialEffects:
    def __init__(
        self,
        config: Config,
        trial: Trial,
        eligibility: list[Eligibility],
        weights: Weights,
        menu: Menu,
        posterior: Posterior,
        outcome: Family,
    ) -> None:
        self._strata, self._menu, self._responses = trial.strata, menu, posterior.mixture.responses
        self._measurements = own = list(measurements(trial, eligibility))
        targets = [
            (index, regime)
            for index, each in enumerate(own)
            for regime in ([] if each.decides else menu.needed(each.name))
        ]
        self._response_of = np.array([index for index, _ in targets])
        self._place = {(own[index].name, each.name): at for at, (index, each) in enumerate(targets)}
        self._static = np.array([regime.name[0].isdigit() for _, regime in targets])
        self._paths = Paths(trial, eligibility, own, posterior, targets, outcome)
        self._correlation = config.estimands.outcome_correlation
        self._ratios = config.estimands.ratios
        averages = trial.regressors.averaging.table()
        self._super = SuperCrowds(posterior, trial.strata.complier, averages)
        self._finite = FiniteCrowds(posterior, trial.strata.complier, averages, self._correlation)
        self._corrections = {
            index: SignedCorrection(
                posterior,
                index,
                trial.strata.possible(trial.stages[: each.stages]),
                np.column_stack(
                    [
                        signed * weights.staying[each.name] * average
                        for signed in (weights.signed(one.rules) for one in menu.needed(each.name))
                        for average in averages
                    ]
                ),
            )
            for index, each in enumerate(own)
            if _is_corrected(config, trial, each) and menu.needed(each.name)
            if not posterior.mixture.well_specified
        }

        self._shares = None
        if self._corrections and config.assumptions.compliance == "constant":
            self._shares = ShareCorrection(
                posterior, averages, trial.first_uptake(trial.strata.at(0))
            )
        blank = np.ones((1, len(trial.strata.names))), np.ones((1, len(targets)))
        keys = [(*key, "") for key, _ in self._each(*blank)]
        self.keys: dict[str, list[Key]] = {"super": keys, "finite": keys}
        self.anchors = [
            (comparison.key("LATE", *pair), "complier", "")
            for comparison in menu.comparisons
            for pair in comparison.pairs
            if pair[1] == comparison.pairs[0][1] and comparison.kind != "scan"
        ]

    def _each(self, shares: Array, means: Array) -> Iterator[tuple[tuple[str, str], Array]]:
        for stratum, name in enumerate(self._strata.names):
            yield ("share", name), shares[..., stratum]
        for comparison in self._menu.comparisons:
            response = comparison.response
            every = {n: means[..., at] for (of, n), at in self._place.items() if of == response}
            own = {name: every[name] for name in comparison.members}
            for name, mean in own.items():
                yield (comparison.key("mean", name), "complier"), mean
            for one, other in comparison.pairs:
                name = comparison.key("LATE", one, other)
                yield (name, "complier"), every[one] - every[other]
                if self._ratios and not response:
                    yield (on_scale(name, RATIO), "complier"), ratio(every[one], every[other])
            table = np.array([*own.values()])
            for estimand, signed in (
                ("best_high", table),
                ("best_low", -table),
            ) * comparison.ranked:
                best = signed == signed.max(axis=0)
                for name, chance in zip(own, best / best.sum(axis=0), strict=True):
                    yield (comparison.key(estimand, name), "complier"), chance

    def _means(self, crowds: Iterator[tuple[Array, Crowd]]) -> tuple[Array, Array, Array]:
        """The strata's shares; then for each target its mean, and the part that was observed."""
        parts = [(shares, self._paths.totals(crowd)) for shares, crowd in crowds]
        shares, totals = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        compliers = shares[..., [self._strata.complier]]
        means, seen = totals / np.where(compliers > 0, compliers, np.nan)
        return shares, means, seen

    def _offsets(
        self, parameters: Parameters, shares: Array, generator: np.random.Generator
    ) -> Array:
        averages, draws, _ = shares.shape
        offsets = np.zeros((averages, draws, len(self._response_of)))
        for index, correction in self._corrections.items():
            stages = self._measurements[index].stages
            so_far = [set(types[:stages]) == {"complier"} for types in self._strata.types]
            total = (
                correction(parameters, generator).reshape(draws, -1, averages).transpose(2, 0, 1)
            )
            offsets[..., self._response_of == index] = total / (shares @ so_far)[..., None]
        return offsets

    def _finite_offsets(self, offsets: Array, seen: Array) -> Array:
        """An observed value needs no offset, and passes its own on to the values drawn from it."""
        result = offsets * (1 - seen + self._correlation * seen)
        for index in self._corrections:
            own = self._response_of == index
            parts = seen[..., own & self._static]
            # Those who were not randomized again are seen under several sequences.
            parts = parts / np.maximum(parts.sum(axis=-1, keepdims=True), 1)
            passed_on = np.vecdot(parts, offsets[..., own & self._static])
            result[..., own] -= self._correlation * passed_on[..., None]
        return result

    def _values(self, shares: Array, means: Array) -> Array:
        for index, response in enumerate(self._responses):
            own = means[..., self._response_of == index]
            if index in self._corrections:
                own = own.clip(np.nanmin(response.values), np.nanmax(response.values))
            means[..., self._response_of == index] = (
                response.family.location + response.family.scale * own
            )
        return np.stack([values for _, values in self._each(shares, means)], axis=-1)

    def __call__(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, Array]:
        shares, means, _ = self._means(self._super(parameters, generator))
        offsets = self._offsets(parameters, shares, generator)
        if self._shares:
            shares = self._shares(parameters, shares, generator)
        values = {"super": self._values(shares, means + offsets)}
        if strata is not None:
            own, means, seen = self._means(self._finite(parameters, strata, generator))
            own = in_place_of(own, shares) if self._shares else own
            values["finite"] = self._values(own, means + self._finite_offsets(offsets, seen))
        return values

    def rest_on_separation(self) -> set[Key]:
        """Even a sequence that only compliers show has intermediates that they show mixed."""
        return {key for key in self.keys["super"] if key[0] != "share"}
