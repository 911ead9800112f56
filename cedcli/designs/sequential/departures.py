"""A sequential trial, and its effects, if what is missing is not missing at random."""

from dataclasses import replace

import numpy as np

from cedcli.designs.effects import Draws
from cedcli.designs.sequential.regimes import Menu
from cedcli.designs.sequential.stages import up_to_first_gap
from cedcli.designs.sequential.trial import Trial
from cedcli.designs.sequential.weights import Weights


def with_uptake(trial: Trial, value: int) -> Trial:
    recorded = list(trial.recorded)
    for index, stage in enumerate(trial.recorded):
        blank = np.isnan(stage.uptake) & ~np.isnan(stage.assignment)
        recorded[index] = stage._replace(uptake=np.where(blank, value, stage.uptake))
        blank &= trial.strata.possible(recorded).any(axis=1)
        recorded[index] = stage._replace(uptake=np.where(blank, value, stage.uptake))
    filled = [trial.strata.filled(*each) for each in enumerate(recorded)]
    stages = up_to_first_gap(filled, trial.outcome)[0]
    return replace(trial, uptake=recorded[0].uptake, recorded=recorded, stages=stages)


def missing_outcome_slopes(
    trial: Trial, weights: Weights, menu: Menu, draws: Draws, arm: int
) -> Draws:
    """A weight for staying in exceeds 1 by the missing people whom that person stands for."""
    staying, average = weights.staying[""], trial.regressors.averaging.weight
    absent, parts = np.maximum(staying - 1, 0) * (trial.arm == arm), {}
    for regime in menu.needed(""):
        signed = weights.signed(regime.rules) * average
        parts[regime.name] = signed @ absent / (signed @ staying)
    slopes = {
        comparison.key("LATE", one, other): parts[one] - parts[other]
        for comparison in menu.comparisons
        for one, other in (() if comparison.response else comparison.pairs)
    }
    return {
        effect: np.array(slopes[effect.estimand]) for effect in draws if effect.estimand in slopes
    }
