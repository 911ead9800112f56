"""How the outcomes of each assignment-by-uptake group compare with those that the fit predicts."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from cedcli.analysis.survival import pseudo_observations
from cedcli.arrays import Array
from cedcli.designs.study import Study
from cedcli.model.populations import draw_strata
from cedcli.model.posterior import Posterior

FEWEST_PEOPLE = 10  # in a group; any fewer, and its figures would all but give their rows
MOST_GROUPS, MOST_PEOPLE, MOST_RANGES = 12, 1000, 8
BAND = 0.05, 0.95


def _cuts(study: Study) -> Array:
    """The top of each range but the last."""
    outcome = study.trial.outcome
    values = abs(outcome.values) if outcome.pseudo else outcome.rates
    values = values[~np.isnan(values)]
    if len(distinct := np.unique(values)) <= MOST_RANGES:
        cuts = distinct[:-1]
    else:
        cuts = np.quantile(values, np.arange(1, MOST_RANGES) / MOST_RANGES, method="lower")
        if len(np.unique(cuts)) <= MOST_RANGES // 2:  # most share one value, so spread the others
            cuts = np.r_[np.median(values), np.quantile(distinct, [0.1, 0.3, 0.5, 0.7, 0.9])]
        cuts = np.unique(cuts.round(1 - int(np.floor(np.log10(np.ptp(cuts) or values.std())))))
    if outcome.pseudo:
        return np.r_[cuts[cuts < outcome.options.horizon], outcome.options.horizon]
    return cuts


def _replicas(posterior: Posterior, positions: Array, people: Array, seed: int) -> Array:
    """(draw, person): new outcomes in the same clusters, each as a rate in the user's units."""
    mixture, generator, found = posterior.mixture, np.random.default_rng(seed), []
    response, exact = mixture.responses[mixture.outcome], posterior.exact
    lone = np.zeros(len(people), bool) if mixture.cluster is None else mixture.cluster[people] < 0
    for batch in exact.batches(positions):
        parameters = exact.unpack(batch)[0]
        cells = response.observed_cell[
            people, draw_strata(posterior, parameters, generator)[:, people]
        ]
        found.append(values := np.empty(cells.shape))
        for cell, alone in product(np.unique(cells).tolist(), np.unique(lone)):
            chosen = (cells == cell) & (lone == alone)
            if (some := chosen.any(axis=0)).any():
                own = posterior.ranks(
                    parameters, mixture.outcome, cell, people[some], chosen[:, some]
                )
                values[chosen] = own.quantile(generator.standard_normal(chosen.sum()))
    values = response.family.location + response.family.scale * np.concatenate(found)
    return values if response.trials is None else values / response.trials[people]


def _shares(values: Array, cuts: Array) -> Array:
    """At or below each cut. A value that was standardized comes back a little off."""
    return (values[..., None] <= cuts + 1e-7 * np.nanstd(values)).mean(axis=-2)


def _observed(study: Study, people: Array, cuts: Array) -> Array:
    outcome = study.trial.outcome
    if not outcome.pseudo:
        return _shares(outcome.rates[people], cuts)
    times, together = outcome.values[people], np.zeros(len(people))
    return 1 - np.array(
        [pseudo_observations(times, together, at)["survival"].mean() for at in cuts]
    )


def _groups(study: Study, recorded: Array) -> Iterator[tuple[str, Array]]:
    codes, names = study.histories()
    sizes, generator = np.bincount(codes[recorded]), np.random.default_rng(0)
    for code in sorted(np.argsort(-sizes, kind="stable")[:MOST_GROUPS]):
        if sizes[code] >= FEWEST_PEOPLE:
            yield names[code], generator.permutation(np.flatnonzero(recorded & (codes == code)))


def predictive_checks(study: Study, posterior: Posterior, positions: Array) -> dict[str, Any]:
    mixture, cuts = posterior.mixture, _cuts(study)
    groups = dict(_groups(study, ~np.isnan(mixture.responses[mixture.outcome].values)))
    if not groups:
        return {"cuts": [], "groups": []}
    chosen = [people[:MOST_PEOPLE] for people in groups.values()]
    replicas = _replicas(posterior, positions, np.concatenate(chosen), study.config.mcmc.seed)
    parts, found = np.split(replicas, np.cumsum([len(each) for each in chosen]), axis=1), []
    for name, people, own in zip(groups, chosen, parts, strict=False):
        observed, predicted = (
            np.diff(each, prepend=0, append=1)
            for each in (_observed(study, people, cuts), _shares(own, cuts))
        )
        lower, upper = np.quantile(predicted, BAND, axis=0).round(4).tolist()
        figures = {"observed": observed.round(4).tolist(), "lower": lower, "upper": upper}
        found.append({"name": name, "people": len(people), **figures})
    return {"cuts": cuts.tolist(), "groups": found}
