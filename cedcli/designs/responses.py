"""What both designs do to turn a column and its priors into a response of the mixture."""

from dataclasses import replace

import numpy as np

from cedcli.arrays import Array, standardized
from cedcli.config.schema import RegressionPriors
from cedcli.data.outcome import Outcome
from cedcli.model.families.base import Family
from cedcli.model.priors import FORMS, Prior, parse_prior

# Uptake can change an outcome's whole shape, as when it moves everyone away from zero.
SHAPES = ("without uptake", "with uptake")


def written_priors(section: RegressionPriors, standardize: bool) -> dict[str, Prior]:
    return {
        role: replace(
            parse_prior(text, positive=FORMS[text.partition("(")[0]].positive),
            in_user_units=not standardize,
        )
        for role, text in section
        if text is not None
    }


def prepared(outcome: Outcome) -> tuple[Family, Array]:
    """The family, and the values on its working scale."""
    family_type, values, trials, _ = outcome
    present = ~np.isnan(values)
    family = family_type(values[present], None if trials is None else trials[present])
    return family, standardized(values, family.location, family.scale)


def sure_cells(possible: Array, cells: Array) -> Array:
    """Each person's cell if only one stratum is possible for them, and otherwise -1."""
    own = cells[np.arange(len(possible)), possible.argmax(axis=1)]
    return np.where(possible.sum(axis=1) == 1, own, -1)
