"""What a fit's chains depend on, and what only its effects do."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from cedcli.jobs.store import key_of
from cedcli.version import __version__

IMMATERIAL = ("output", "data.path", "sensitivity.", "simulation")
# Whatever effects are averaged by is a covariate too.
IN_THE_MODEL = ("estimands.subgroups", "estimands.average", "estimands.weights")
EFFECTS = ("estimands.", "assumptions.homogeneity")
TABLES = ("estimands.interval", "model.trust_shape")
LENGTH = ("mcmc.target_ess", "mcmc.draws", "mcmc.max_draws")


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def settings_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted key."""
    return {
        key: value for key, value in _flatten(record["config"]) if not key.startswith(IMMATERIAL)
    }


def moves_chains(key: str) -> bool:
    return key in IN_THE_MODEL or not key.startswith(EFFECTS + TABLES + LENGTH)


@cache
def software() -> str:
    """Two installs from git can have one version number, and read a saved chain differently."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    build = digest.hexdigest()[:8]
    return f"ced {__version__} (build {build}), NumPy {np.__version__}, SciPy {scipy.__version__}"


def chains_key(description: Mapping[str, Any]) -> str:
    own = {key: value for key, value in settings_of(description).items() if moves_chains(key)}
    return key_of([own, description["data_hash"], software()])


def effects_key(description: Mapping[str, Any]) -> str:
    # As a list, since the order of regimes is that of their rows.
    settings = settings_of(description).items()
    return key_of(
        [pair for pair in settings if pair[0].startswith(EFFECTS) and pair[0] not in TABLES]
    )


def answers_key(record: Mapping[str, Any]) -> str:
    """The same for two fits whose tables differ by Monte Carlo error alone."""
    own = {k: v for k, v in settings_of(record).items() if not k.startswith("mcmc.")}
    return key_of([own, record["data_hash"]])
