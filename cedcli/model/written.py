"""Which of the priors that a config gives applies to a parameter."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cedcli.arrays import Array
from cedcli.errors import InputError, suggestion
from cedcli.model.priors import Prior
from cedcli.text import fold

Written = Mapping[str, Sequence[Prior]]  # by role


def _names(labels: Iterable[str]) -> list[str]:
    """A category's column goes by its covariate's name too."""
    return [name for label in labels for name in (label, label.partition("=")[0])]


def most_specific(written: Sequence[Prior], labels: Sequence[str]) -> Prior | None:
    names = {fold(name) for name in _names(labels)}
    fitting = [each for each in written if names.issuperset(map(fold, each.labels))]
    fitting.sort(key=lambda each: (-len(each.labels), -str(each.labels).count("=")))
    ranks = [(len(each.labels), str(each.labels).count("=")) for each in fitting[:2]]
    if len(ranks) == 2 and ranks[0] == ranks[1]:
        one, other = (", ".join(each.labels) for each in fitting[:2])
        raise InputError(
            f"{fitting[0].place}: both '{one}' and '{other}' name [{', '.join(labels)}]. Give it "
            "a prior of its own, under all of those labels."
        )
    return fitting[0] if fitting else None


def require_used(prior: Prior, candidates: Sequence[tuple[Prior, Sequence[str]]]) -> None:
    """`candidates` are the prior and the labels of each parameter in the same role."""
    if prior.labels and all(used.place != prior.place for used, _ in candidates):
        valid = _names(label for _, labels in candidates for label in labels)
        unknown = [label for label in prior.labels if fold(label) not in map(fold, valid)]
        advice = suggestion(unknown[0], valid) if unknown and valid else "Remove it."
        raise InputError(f"{prior.place}: no parameter would take this prior. {advice}")


def wishart_scale(prior: Prior, members: Sequence[str], units: Array) -> Array:
    """df * S0 on the standardized scale, from one number, a diagonal or a whole matrix."""
    (df, *entries), size = prior.arguments, len(members)
    about = f"{prior.place}: the covariance is of {', '.join(members)}"
    if len(entries) not in (1, size, size * size):
        raise InputError(
            f"{about}, so S0 is one variance, {size} of them, or a {size} by {size} matrix."
        )
    matrix = np.reshape(entries, (size, size)) if len(entries) > size else np.eye(size) * entries
    if np.any(matrix != matrix.T) or np.linalg.eigvalsh(matrix)[0] <= 0:
        raise InputError(f"{about}, and S0 must be symmetric and positive definite.")
    if df <= size - 1:
        raise InputError(f"{about}, so df must be above {size - 1}.")
    return df * matrix / (np.outer(units, units) if prior.in_user_units else 1)
