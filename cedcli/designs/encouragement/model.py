"""An encouragement trial as a mixture: one response, with a cell for each stratum and arm."""

from itertools import compress

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.designs.encouragement.strata import Strata
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.responses import SHAPES, prepared, sure_cells, written_priors
from cedcli.designs.uptake import UPTAKE
from cedcli.model.families.base import Family
from cedcli.model.families.flexible import Flexible
from cedcli.model.mixture import Cell, Design, Mixture, Regression, Response

MANY_LONE = 200


def cell_table(strata: Strata) -> Array:
    """Which cell each (stratum, arm) is. Exclusion makes a stratum's two into one."""
    is_new = np.array([(True, name not in strata.excluded) for name in strata.names])
    return is_new.cumsum().reshape(-1, 2) - 1


def _cells(strata: Strata, family: Family) -> tuple[Cell, ...]:
    """The flexible family tells two strata apart only where exclusion does. See `division`."""
    cells = []
    for stratum, name in enumerate(strata.names):
        for arm in (0,) if name in strata.excluded else (0, 1):
            uptake = UPTAKE[name][arm]
            label = name if name in strata.excluded else f"{name}({arm})"
            regression = Regression(label, stratum, SHAPES[uptake])
            group = [each for each in strata.names if UPTAKE[each][arm] == uptake]
            if (
                isinstance(family, Flexible)
                and len(group) > 1
                and not {*group} & {*strata.excluded}
            ):
                both = " + ".join(f"{each}({arm})" for each in group)
                regression = Regression(both, strata.names.index("complier"), SHAPES[uptake])
            cells.append(Cell(label, stratum, regression))
    return tuple(cells)


def effect_groups(trial: Trial) -> tuple[Array | None, list[str]]:
    """The clusters that get effects of their own, and their names. See `lone` for the others."""
    groups = trial.cluster or trial.many_blocks
    if groups is None:
        return None, []
    shared = np.bincount(groups.codes) > 1
    if trial.outcome.family is not Flexible or np.sum(~shared) < MANY_LONE:
        return groups
    if not shared.any():
        return None, []
    codes = np.where(shared, shared.cumsum() - 1, -1)[groups.codes]
    return codes, list(compress(groups.names, shared))


def build_mixture(config: Config, trial: Trial) -> Mixture:
    priors = config.priors
    family, values = prepared(trial.outcome)
    table = cell_table(trial.strata)
    group = 2 * np.arange(2) + np.array([UPTAKE[name] for name in trial.strata.names])
    outcome = Response(
        name="outcome",
        family=family,
        values=values,
        trials=trial.outcome.trials,
        cells=_cells(trial.strata, family),
        observed_cell=table.T[trial.arm],
        sure_cell=sure_cells(trial.strata.possible, table.T[trial.arm]),
        groups=tuple(tuple(table[group == each].tolist()) for each in range(4)),
        observed_group=group.T[trial.arm],
        slopes=config.model.slopes,
        cluster_effects=config.cluster_effects,
        priors=written_priors(priors.outcome, priors.standardize),
    )
    return Mixture(
        strata=trial.strata.names,
        possible=trial.strata.possible,
        design=Design.standardize(trial.design_columns, len(trial.arm)),
        cluster=effect_groups(trial)[0],
        responses=(outcome,),
        strata_priors=written_priors(priors.strata, priors.standardize),
    )
