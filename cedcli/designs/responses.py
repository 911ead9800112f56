"""What both designs do to turn a column and its priors into a response of the mixture."""

from dataclasses import replace

import numpy as np

from cedcli.arrays import Array, standardized
from cedcli.config.load import Settings
from cedcli.config.priors import DEFAULT
from cedcli.data.outcome import Outcome
from cedcli.model.families.base import Family
from cedcli.model.families.flexible import Flexible
from cedcli.model.priors import FORMS, Prior, parse_prior
from cedcli.model.written import Written


def shape_of(family: Family, took_up: bool) -> str:
    """Uptake can change an outcome's whole shape, as when it moves everyone away from zero."""
    if isinstance(family, Flexible):
        return "with uptake" if took_up else "without uptake"
    return "all"


def written_priors(settings: Settings, part: str) -> Written:
    priors, found = settings.config.priors, dict[str, list[Prior]]()
    for role, key, text in getattr(priors, part).each():
        labels = () if key == DEFAULT else tuple(each.strip() for each in key.split(","))
        found.setdefault(role, []).append(
            replace(
                parse_prior(text, FORMS[text.partition("(")[0]].support),
                in_user_units=not priors.standardize,
                labels=labels,
                place=settings.origins.describe("priors", part, role, *[key] * bool(labels)),
            )
        )
    return found


def prepared(outcome: Outcome) -> tuple[Family, Array]:
    """The family, and the values on its working scale."""
    values, trials, present = outcome.values, outcome.trials, ~np.isnan(outcome.values)
    family = outcome.family(
        values[present], None if trials is None else trials[present], outcome.options
    )
    rescaled = family.linear or isinstance(family, Flexible)
    return family, standardized(values, family.location, family.scale) if rescaled else values


def sure_cells(possible: Array, cells: Array) -> Array:
    """Each person's cell if only one stratum is possible for them, and otherwise -1."""
    own = cells[np.arange(len(possible)), possible.argmax(axis=1)]
    return np.where(possible.sum(axis=1) == 1, own, -1)
