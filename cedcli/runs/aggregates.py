"""What a report shows of the data and the priors, stored so that it needs neither again."""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cedcli.arrays import Array
from cedcli.designs import baseline
from cedcli.designs.study import Study
from cedcli.model.posterior import Posterior
from cedcli.model.priors import JointPrior, Prior
from cedcli.runs.predictive import FEWEST_PEOPLE, predictive_checks
from cedcli.sampling.curvature import spaced

REPLICAS = 100
MOST_PARAMETERS = 36
QUANTILES = 0.025, 0.25, 0.5, 0.75, 0.975
STEPS = np.linspace(-25, 25, 4001)


def _prior_scores(prior: Prior, values: Array) -> Array:
    """Where they lie in the prior, as standard normal scores."""
    positive = prior.form.support == "positive"
    grid = np.exp(STEPS) if positive else np.median(values) + 1e-4 * np.sinh(STEPS)
    log_density = JointPrior([prior], float)(grid[:, None])[0][:, 0]
    density = np.exp(log_density - log_density.max())
    area = np.r_[0, np.cumsum((density[1:] + density[:-1]) * np.diff(grid))]
    return ndtri((np.interp(values, grid, area) / area[-1]).clip(1e-9, 1 - 1e-9))


def _against_priors(posterior: Posterior, positions: Array) -> dict[str, list[float]]:
    layout = posterior.layout
    values = layout.constrain(positions[:, : posterior.shared].astype(float))[0]
    quantiles = np.quantile(values @ layout.to_stated + layout.stated_origin, QUANTILES, axis=0)
    shown = [
        (at, each)
        for at, each in enumerate(layout.parameters)
        if each.prior.form.support in ("real", "positive")
        and each.role not in ("width", "cell_slopes")
    ]
    shown = sorted(shown, key=lambda pair: pair[1].role == "slopes")[:MOST_PARAMETERS]
    return {
        each.name: _prior_scores(each.prior, quantiles[:, at]).round(3).tolist()
        for at, each in sorted(shown, key=lambda pair: layout.names.index(pair[1].name))
    }


def _plain(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records", double_precision=15))


def aggregates(study: Study, posterior: Posterior, positions: Array) -> dict[str, Any]:
    groups = study.groups()
    few = groups["people"] - groups["outcomes_missing"] < FEWEST_PEOPLE
    return {
        "groups": _plain(groups.assign(mean_outcome=groups["mean_outcome"].mask(few))),
        "balance": _plain(baseline.balance(study.trial)),
        "correlations": _plain(baseline.correlations(study.trial)),
        "predictive": predictive_checks(study, posterior, spaced(positions, REPLICAS)),
        "against_priors": _against_priors(posterior, positions),
    }
