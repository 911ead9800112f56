"""A world from a config's `simulation` section.

A stand-in trial with the stated people gives the model its cells; `solving` then finds the
parameters under which that model has the stated shares, means and ICCs.
"""

import math
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cedcli.arrays import Array
from cedcli.config.homogeneity import BORROWING, SEQUENTIAL_IGNORABILITY
from cedcli.config.load import Settings, load_settings
from cedcli.config.schema import Config
from cedcli.config.simulation import Covariate, Intermediate, Response, Simulation
from cedcli.designs.choice import read_design
from cedcli.designs.effects import Effect
from cedcli.designs.encouragement.contrasts import DECOMPOSITIONS
from cedcli.designs.sequential.strata import THEN
from cedcli.designs.uptake import UPTAKE
from cedcli.errors import InputError
from cedcli.model.families import FAMILIES
from cedcli.model.layout import Layout
from cedcli.simulation.cohort import Cohort
from cedcli.simulation.conduct import Stated
from cedcli.simulation.plain import plain_config
from cedcli.simulation.solving import solve
from cedcli.simulation.statement import baseline_names, check_statement, families_of
from cedcli.simulation.world import Truth, World


def _covariate(given: Covariate, cluster: Array, generator: np.random.Generator) -> Array:
    """At evenly spread ranks, so that even a few clusters have the stated mix."""
    unit = cluster if given.by_cluster else np.arange(len(cluster))
    rank = ((generator.permutation(unit.max() + 1) + 0.5) / (unit.max() + 1))[unit]
    if given.share:
        return 1 * (rank < given.share)
    if given.between:
        return given.between[0] + (rank * (np.ptp(given.between) + 1)).astype(int)
    return (given.mean + given.sd * ndtri(rank)).round(2 - math.floor(math.log10(given.sd)))


def _people(config: Config, stated: Simulation, generator: np.random.Generator) -> pd.DataFrame:
    """The columns from before assignment, and the first assignment, under the name ""."""
    data, units = config.data, stated.clusters or stated.people or 0
    least, most = stated.cluster_size or (1, 1)
    sizes = np.linspace(least, most, units).round().astype(int)
    cluster = np.arange(units).repeat(generator.permutation(sizes))
    columns: dict[str, Array] = {data.cluster: cluster} if data.cluster else {}
    if data.block and stated.blocks:
        columns[data.block] = cluster * stated.blocks // units + 1
    if data.trials:
        columns[data.trials] = generator.integers(
            *stated.outcome.trials, len(cluster), endpoint=True
        )
    if data.exposure:
        columns[data.exposure] = generator.uniform(*stated.outcome.exposure, len(cluster))
    for name in baseline_names(config):
        columns[name] = _covariate(stated.covariates.get(name, Covariate()), cluster, generator)
    arm = np.diff(np.round(stated.encouraged * np.arange(units + 1) + 1e-9))
    return pd.DataFrame(columns | {"": arm.astype(int)[cluster]})


def _stand_in_values(family: str, given: Response) -> Array:
    """Values that the family accepts, with the nearest on each side of any threshold."""
    values = np.arange(1.0, given.levels + 1) if family == "ordinal" else np.arange(3.0)
    if isinstance(given, Intermediate) and (cut := given.eligible_below) is not None:
        near = [cut - 1e-4 * given.sd, cut + 1e-4 * given.sd, math.ceil(cut) - 1, math.ceil(cut)]
        values = values if family == "ordinal" else np.r_[values, near]
    return values[FAMILIES[family].accepts(values)]


def _stand_in(
    config: Config, stated: Simulation, people: pd.DataFrame, generator: np.random.Generator
) -> pd.DataFrame:
    data, families, count = config.data, families_of(config), len(people)
    names = [*stated.shares, *["complier"] * len(stated.shares)]
    strata = generator.permutation(np.arange(count) % len(names))
    columns = {str(name): each.to_numpy() for name, each in people.items()}
    assignment, conduct = columns.pop(""), Stated(config)

    def measure(name: str, given: Response) -> Array:
        return generator.permutation(np.resize(_stand_in_values(families[name], given), count))

    for number, stage in enumerate(data.every_stage):
        if number:
            assignment = 1.0 * generator.integers(2, size=count)
        if eligible := stage.eligible:
            cohort = Cohort(strata, None, strata, assignment)
            columns[eligible.column] = own = conduct.next(
                eligible.column, columns, cohort, generator
            )
            assignment = np.where(own, assignment, np.nan)
        shown = np.array([UPTAKE[name.split(THEN)[-min(number, 1)]] for name in names])
        columns[stage.assignment.column] = assignment
        columns[stage.uptake.column] = shown[strata, 1 * (assignment == 1)] + 0 * assignment
        for name, each in stage.intermediates.items():
            columns[each.column] = measure(name, stated.intermediates[name])
    outcome = measure("", stated.outcome)
    if data.event:
        outcome, columns[data.event.column] = outcome * (config.estimands.horizon or 1), outcome % 2
    columns[data.outcome.column] = np.minimum(outcome, 1) if data.trials else outcome
    return pd.DataFrame(columns)


def _generating_config(config: Config, stated: Simulation) -> dict[str, Any]:
    """It assumes nothing, so that the truth is free to break what the analysis assumes."""
    tree, families = plain_config(config, families_of(config)), families_of(config)
    types = [*dict.fromkeys(each for name in stated.shares for each in name.split(THEN))]
    assumptions: dict[str, Any] = {"strata": types, "monotonicity": "defier" not in types}
    if config.design == "encouragement":
        asked = {SEQUENTIAL_IGNORABILITY} & {*config.assumptions.homogeneity}
        assumptions["homogeneity"] = [*BORROWING, *asked]
    elif any(THEN in name for name in stated.shares):
        assumptions["compliance"] = "by_stage"
    model = {"family": families[""], "cluster_effects": "shared"}
    if config.model.link in FAMILIES[families[""]].links:
        model["link"] = config.model.link
    kept = {name: tree[name] for name in ("design", "data", "estimands") if name in tree}
    return kept | {"model": model, "assumptions": assumptions}


def _departed(departure: dict[str, float], truth: Truth) -> Truth:
    """Each route has one true effect, whatever an analysis assumes to find it."""
    result = dict(truth)
    routes = [each for each in truth if each.assumption]
    for (assumption, amount), effect in product(departure.items(), routes):
        share = truth[Effect("share", "complier", "", effect.population, effect.subgroup)]
        part = {"all": share, "complier": float(" minus " not in effect.subgroup)}
        for each in DECOMPOSITIONS:
            net = amount * each.departure_sign(assumption) * part.get(effect.stratum, 0)
            moves = {each.other_routes: net, each.through_uptake: -net}
            moves |= {other: moves[k] for k, other in each.other_names(effect.stratum).items()}
            if effect.estimand in moves:
                anchor = truth.get(effect._replace(assumption=assumption), math.nan)
                result[effect] = anchor + moves[effect.estimand]
    return result


def _fixed(values: Array, *_: object) -> Array:
    return values


def stated_world(settings: Settings, size: int | None) -> World:
    """`size` replaces the stated number of clusters, or else of people."""
    config, stated = settings.config, settings.config.simulation
    assert stated
    if size:
        stated = stated.model_copy(update={"clusters" if config.data.cluster else "people": size})
    check_statement(settings, stated)
    generator = np.random.default_rng([config.mcmc.seed, 0])
    people = _people(config, stated, generator)
    generating = load_settings(_generating_config(config, stated))
    try:
        study = read_design(generating, _stand_in(config, stated, people, generator))
    except InputError as error:
        place = settings.origins.describe("simulation")
        raise InputError(f"{place}: a trial of this size could not be analysed. {error}") from None
    mixture = study.mixture()
    layout = Layout(mixture)
    values = partial(
        _fixed, solve(settings, mixture, layout, study.trial.regressors.averaging.weight)
    )
    baseline = people.drop(columns=["", *filter(None, [config.data.cluster])])
    parts = Cohort.of(study.trial), Stated(config), values, plain_config(config)
    return World(study, mixture, layout, baseline, *parts, partial(_departed, stated.departure))
