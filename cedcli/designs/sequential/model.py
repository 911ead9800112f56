"""A sequential trial as a mixture: a response for each intermediate, and one for the outcome."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.data.outcome import Outcome
from cedcli.designs.responses import prepared, shape_of, sure_cells, written_priors
from cedcli.designs.sequential.eligibility import Eligibility
from cedcli.designs.sequential.stages import Stage, extended, spelled
from cedcli.designs.sequential.trial import Trial
from cedcli.designs.uptake import UPTAKE
from cedcli.model.families.base import Family
from cedcli.model.families.binomial import Bernoulli
from cedcli.model.mixture import Cell, Mixture, Regression, Response


class Measurement(NamedTuple):
    """A response, and its place in the trial."""

    name: str  # an intermediate's; empty for the outcome and for eligibility
    stages: int  # how many come before it
    observed: Outcome
    decides: bool = False  # whether it is eligibility for the next stage


def measurements(trial: Trial, eligibility: list[Eligibility]) -> Iterator[Measurement]:
    """In the order of time, which is that of the mixture's responses."""
    for index, (stage, own) in enumerate(zip(trial.stages, eligibility, strict=True)):
        if None in own.rules.values():
            yield Measurement("", index, Outcome(Bernoulli, own.modelled, None, ""), decides=True)
        for name, each in stage.intermediates.items():
            yield Measurement(name, index + 1, each)
    yield Measurement("", len(trial.stages), trial.final)


def complier_histories(eligibility: list[Eligibility]) -> list[str]:
    histories = [""]
    for own in eligibility:
        histories = [each + symbol for each in histories for symbol in own.symbols(each)]
    return histories


def histories_of(
    stages: list[Stage], eligibility: list[Eligibility], types: tuple[str, ...]
) -> Array:
    """Each person's history of uptake, if they are of these types."""
    history = np.ones(len(stages[0].uptake), int)
    for stage, own, name in zip(stages, eligibility, types, strict=False):
        not_randomized = 2 if name == "complier" or own.everywhere else UPTAKE[name][0]
        history = extended(history, np.array([*UPTAKE[name], not_randomized])[stage.symbols])
    return history


def _cells(
    trial: Trial, eligibility: list[Eligibility], family: Family
) -> tuple[list[Cell], Array, Array]:
    """After the stages of `eligibility`: the cells, each person's, and their possible strata."""
    stages, strata = trial.stages[: len(eligibility)], trial.strata
    possible = strata.possible(stages)
    cells, observed = list[Cell](), np.zeros(possible.shape, int)
    for stratum, name in enumerate(strata.names):
        members = possible[:, stratum] & stages[-1].reached
        codes, place = np.unique(
            histories_of(stages, eligibility, strata.types[stratum])[members], return_inverse=True
        )
        seen = [spelled(code) for code in codes]
        histories = complier_histories(eligibility) if name == "complier" else seen
        places = np.array([histories.index(each) for each in seen], int)
        observed[members, stratum] = len(cells) + places[place]
        for history in histories:
            label = f"{name}({history})"
            shape = shape_of(family, "1" in history)
            cells.append(Cell(label, stratum, Regression(label, stratum, shape)))
    return cells, observed, possible


def build_mixture(settings: Settings, trial: Trial, eligibility: list[Eligibility]) -> Mixture:
    config, responses, inputs = settings.config, [], list[int]()
    slopes = {k: trial.design.columns(v) for k, v in trial.regressors.cluster_slopes.items()}
    for name, stages, observed, decides in measurements(trial, eligibility):
        family, values = prepared(observed)
        cells, observed_cell, possible = _cells(trial, eligibility[:stages], family)
        part = f"eligible.stage_{stages + 1}" if decides else "outcome"
        written = written_priors(settings, "intermediate" if name else "outcome")
        responses.append(
            Response(
                name=f"intermediate.{name}" if name else part,
                family=family,
                values=values,
                trials=observed.trials,
                cells=tuple(cells),
                observed_cell=observed_cell,
                sure_cell=sure_cells(possible, observed_cell),
                slopes=config.model.slopes,
                cluster_effects=config.cluster_effects,
                priors={} if decides else written,
                cluster_slopes=() if decides else slopes["outcome"],
                inputs=tuple(inputs),
            )
        )
        inputs += [trial.column_of(name)] if name else []
    return Mixture(
        strata=trial.strata.names,
        possible=trial.strata.possible(trial.stages),
        design=trial.design,
        cluster=trial.cluster.codes if trial.cluster else None,
        responses=tuple(responses),
        strata_priors=written_priors(settings, "strata"),
        cluster_slopes=slopes["strata"],
    )
