"""An encouragement trial as a mixture: one response, with a cell for each stratum and arm."""

from dataclasses import replace

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config, RegressionPriors
from cedcli.designs.encouragement.strata import Strata
from cedcli.designs.encouragement.trial import Trial
from cedcli.model.mixture import Cell, Design, Mixture, Response, standardized
from cedcli.model.priors import FORMS, Prior, parse_prior


def cells_of(strata: Strata) -> tuple[tuple[Cell, ...], Array]:
    """The cells, and which one each (stratum, arm) is. Exclusion makes a stratum's two into one."""
    cells: list[Cell] = []
    table = np.empty((len(strata.names), 2), int)
    for stratum, name in enumerate(strata.names):
        if name in strata.excluded:
            table[stratum] = len(cells)
            cells.append(Cell(name, stratum))
        else:
            table[stratum] = len(cells), len(cells) + 1
            cells += [Cell(f"{name}({arm})", stratum) for arm in (0, 1)]
    return tuple(cells), table


def _written_priors(section: RegressionPriors, standardize: bool) -> dict[str, Prior]:
    return {
        role: replace(
            parse_prior(text, positive=FORMS[text.partition("(")[0]].positive),
            in_user_units=not standardize,
        )
        for role, text in section
        if text is not None
    }


def build_mixture(config: Config, trial: Trial) -> Mixture:
    priors = config.priors
    family_type, values, trials, _ = trial.outcome
    present = ~np.isnan(values)
    family = family_type(values[present], None if trials is None else trials[present])
    cells, table = cells_of(trial.strata)
    outcome = Response(
        name="outcome",
        family=family,
        values=standardized(values, family.location, family.scale),
        trials=trials,
        cells=cells,
        observed_cell=table.T[trial.arm],
        slopes=config.model.slopes,
        cluster_effects=config.model.cluster_effects,
        priors=_written_priors(priors.outcome, priors.standardize),
    )
    return Mixture(
        strata=trial.strata.names,
        possible=trial.strata.possible,
        design=Design.standardize(trial.design_columns, len(trial.arm)),
        cluster=trial.cluster,
        responses=(outcome,),
        strata_priors=_written_priors(priors.strata, priors.standardize),
    )
