"""Covariates that repeat each other, or repeat something that the trial is about."""

from collections.abc import Mapping

import numpy as np

from cedcli.arrays import Array
from cedcli.data.column import Source
from cedcli.data.covariates import Covariate
from cedcli.errors import InputError, listing

REPEATED = 1e-9  # the part of a column's variance that others leave unexplained
COPIED = 1e-5  # likewise, allowing for a copy that was rounded
SPARE_PEOPLE = 20  # with fewer beyond the columns, a perfect fit shows nothing
CHUNK = 20_000


def _products(columns: list[Array], people: Array) -> Array:
    """The correlations among those people. A column that is constant there has none."""
    total, centres = np.zeros((len(columns) + 1,) * 2), [each[people[0]] for each in columns]
    for start in range(0, len(people), CHUNK):
        own = people[start : start + CHUNK]
        rows = np.array([np.ones(len(own)), *(c[own] - m for c, m in zip(columns, centres))])  # noqa: B905
        total += rows @ rows.T
    covariance = total[1:, 1:] - np.outer(total[0, 1:], total[0, 1:]) / len(people)
    scale = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    return covariance / scale / scale[:, None]


def _explained(correlation: Array, tolerance: float) -> dict[int, list[int]]:
    """Each column that earlier ones determine, and which those are. Beaton's sweep."""
    swept, used, found = correlation.copy(), list[int](), {}
    for at in range(len(swept)):
        if swept[at, at] > (tolerance if at == len(swept) - 1 else REPEATED):
            row = swept[at] / swept[at, at]
            swept -= np.outer(swept[:, at], row)
            swept[at] = row
            used.append(at)
        elif correlation[at, at] > 0.5:
            found[at] = [other for other in used if abs(swept[other, at]) > 0.01]
    return found


def check_overlap(
    covariates: Mapping[str, Covariate],
    listed: list[str],
    roles: Mapping[str, Array],
    source: Source,
) -> None:
    """`roles` are the assignment, the outcome and so on, with NaN where they are missing."""
    pairs = [(name, each) for name in listed for each in covariates[name].recorded.values()]
    owners, columns = [name for name, _ in pairs], [each for _, each in pairs]

    def names(places: list[int]) -> list[str]:
        return list(dict.fromkeys(owners[at] for at in places))

    for role, values in roles.items() if columns else ():
        seen = np.flatnonzero(~np.isnan(values))
        if len(seen) < len(columns) + SPARE_PEOPLE:
            continue
        found = _explained(_products([*columns, values], seen), COPIED)
        if culprits := names(found.pop(len(columns), [])):
            verb = "is" if len(culprits) == 1 else "together are"
            raise InputError(
                f"{source.name}, data.covariates: {listing(culprits)} {verb} the {role} over "
                "again, so adjusting for that would remove the effect. A covariate must be "
                "measured before assignment, in both arms."
            )
        for at, others in found.items() if len(seen) == len(values) else ():
            source.point_out(
                f"The covariates {listing(names([*others, at]))} are collinear, so only the priors "
                "tell their slopes apart. The effects do not need them all."
            )
