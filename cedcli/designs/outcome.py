"""The final outcome, with all that a config says of it: its link, censoring and horizon."""

import math

import numpy as np

from cedcli.analysis.survival import pseudo_observations
from cedcli.arrays import Array
from cedcli.config.columns import Event
from cedcli.config.load import Settings
from cedcli.config.schema import Config
from cedcli.data.coding import binary
from cedcli.data.column import Column
from cedcli.data.outcome import Companions, Outcome, read_outcome
from cedcli.designs.randomization import ARMS
from cedcli.errors import InputError
from cedcli.model.families.base import Options

FOLLOWED = 0.1  # of each arm, at least, to the default horizon


def _horizon(settings: Settings, times: Array, arm: Array) -> float:
    by_arm, given = [times[arm == index] for index in (0, 1)], settings.config.estimands.horizon
    if given is None:
        time = min(np.nanquantile(own, 1 - FOLLOWED, method="lower") for own in by_arm)
        unit = 10.0 ** (math.floor(math.log10(time)) - 1)
        return float(f"{math.floor(time / unit + 1e-9) * unit:.2g}")
    if given > (longest := min(np.nanmax(own) for own in by_arm)):
        raise InputError(
            f"{settings.origins.describe('estimands', 'horizon')}: one arm has nobody followed "
            f"beyond {longest:g}, so survival to {given:g} would be the model's guess alone."
        )
    return given


def _censored(column: Column, coding: Event, times: Array) -> tuple[Array, str]:
    event, description = binary(column, coding.labels)
    column.require_present(np.isnan(event) & ~np.isnan(times), "Those rows have a time.")
    if not np.any((event == 1) & ~np.isnan(times)):
        raise column.refuse("every time is censored, so there is no effect to estimate.")
    counts = f"{np.sum((event == 0) & ~np.isnan(times)):,} times are censored"
    description = "1 for an event, 0 if censored" if description == "1/0" else description
    return np.where(event == 0, -times, times), f"{counts}, by {column.name}: {description}"


def read_final_outcome(
    settings: Settings, columns: dict[str, Column], arm: Array, history: Array
) -> Outcome:
    """Censoring is taken to be at random among those with one `history`."""
    config, data = settings.config, settings.config.data
    column, names = columns[data.outcome.column], (data.trials, data.exposure, data.event_column)
    beside = Companions(*(columns[name] if name else None for name in names))
    outcome = read_outcome(column, data.outcome, config.model.family, beside)
    for index, name in enumerate(ARMS):
        if np.isnan(outcome.values[arm == index]).all():
            raise column.refuse(f"it is missing for the whole {name} arm.")
    out_of = beside.trials or beside.exposure
    if out_of and outcome.trials is not None and "finite" in config.estimands.population:
        reason = "The finite population needs it to draw the missing outcomes."
        out_of.require_present(out_of.missing, reason)
    if config.estimands.ratios and np.any(outcome.values < 0):
        problem = "A ratio of means needs outcomes of 0 or more. Remove estimands.ratios."
        raise column.refuse_rows(outcome.values < 0, problem)
    links = outcome.family.links
    if (link := config.model.link or links[0]) not in links:
        raise InputError(
            f"{settings.origins.describe('model', 'link')}: the {outcome.family.name} family "
            f"takes {' or '.join(links)}, not {link}."
        )
    if not (data.event and beside.event):
        return outcome._replace(options=Options(link))
    horizon = _horizon(settings, outcome.values, arm)
    values, description = _censored(beside.event, data.event, outcome.values)
    pseudo = pseudo_observations(values, history, horizon)
    return Outcome(outcome.family, values, None, description, Options(link, horizon), pseudo)


def measures(config: Config, outcome: Outcome) -> dict[str, str]:
    """What a mean is called, on each scale."""
    if outcome.pseudo:
        horizon = f"{outcome.options.horizon:g}"
        return {"": f"mean time up to {horizon}", "survival": f"survival at {horizon}"}
    exposure = config.data.exposure
    return {"": f"rate per unit of {exposure}" if exposure else outcome.family.measure}
