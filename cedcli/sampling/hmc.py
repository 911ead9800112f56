"""One Hamiltonian Monte Carlo transition for all chains, with one number of steps.

The force only steers. Any deterministic force gives a reversible path that preserves volume, and
the acceptance uses the exact density, so the draws are from the exact target.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.atlas import Atlas, Chains

DIVERGENT_ENERGY = 1000.0
MOST_STEPS = 64
STEP_JITTER = 0.3
PATH_JITTER = 0.3
SLOWEST_SET = 0.5
# The three-stage scheme of Blanes, Casas and Sanz-Serna (2014). For the same number of gradients
# its energy error is far below the leapfrog's, which halves the cost on trials with many clusters.
KICKS = (0.11888, 0.38112, 0.38112, 0.11888)
DRIFTS = (0.296195, 0.40761, 0.296195)


class Transition(NamedTuple):
    """One entry for each chain, under the names that ArviZ uses."""

    acceptance_rate: Array  # as far as the step size is to blame
    diverging: Array
    energy: Array
    n_steps: Array  # gradients


def integrate(
    atlas: Atlas, chains: Chains, momentum: Array, step: Array, steps: int
) -> tuple[Array, Array, Array]:
    """The whitened position, momentum and force after `steps` steps."""
    whitened = chains.whitened.copy()
    drifts = [drift * step for drift in DRIFTS]
    kicks = [kick * step for kick in (*KICKS[1:-1], 2 * KICKS[-1])]
    momentum = momentum + KICKS[0] * step * chains.force
    for index in range(steps):
        if index == steps - 1:
            kicks[-1] = KICKS[-1] * step
        for drift, kick in zip(drifts, kicks, strict=True):
            whitened += drift * momentum
            force = atlas.force(chains.mode, whitened)
            momentum += kick * force
    return whitened, momentum, force


def _energy(chains: Chains, momentum: Array) -> Array:
    return 0.5 * np.square(momentum).sum(axis=1, dtype=float) - chains.log_density


def accepted(log_ratio: Array, generator: np.random.Generator) -> Array:
    """The Metropolis test. A ratio that is NaN fails it."""
    return -generator.standard_exponential(len(log_ratio)) < log_ratio


def _jitter(
    atlas: Atlas, chains: int, pace: Array | float, generator: np.random.Generator
) -> Array:
    """A factor on the step size for each chain and coordinate."""
    # A chain in a tight corner gets out on one of its shorter steps.
    by_chain = generator.uniform(1 - STEP_JITTER, 1 + STEP_JITTER, (chains, 1))
    # Sets of cluster effects that swing in time keep their correlation, and so hold back whatever
    # depends on it. Each gets a pace of its own.
    metric = atlas.metrics[0]
    sets, _, clusters = metric.factors.shape
    by_set = generator.uniform(SLOWEST_SET, 1, (chains, sets)).repeat(clusters, axis=1)
    return by_chain * np.hstack([np.full((chains, metric.shared), pace), by_set])


def transition(
    atlas: Atlas,
    chains: Chains,
    step_size: float,
    path: float,
    generator: np.random.Generator,
    pace: Array | float = 1.0,
) -> tuple[Chains, Transition]:
    length = path * generator.uniform(1 - PATH_JITTER, 1 + PATH_JITTER)
    steps = int(min(max(round(length / step_size / len(DRIFTS)), 1), MOST_STEPS))
    jitter = _jitter(atlas, len(chains.mode), pace, generator)
    # A path is often only two steps long, so rounding it up would overshoot by far.
    step = (min(len(DRIFTS) * step_size, length / steps) * jitter).astype(np.float32)
    momentum = generator.standard_normal(chains.whitened.shape, np.float32)

    whitened, final_momentum, force = integrate(atlas, chains, momentum, step, steps)
    proposal = atlas.chains_at(chains.mode, whitened, force)
    before, after = _energy(chains, momentum), _energy(proposal, final_momentum)
    error = np.where(np.isfinite(after), after - before, np.inf)
    moved = accepted(proposal.log_share - chains.log_share - error, generator)
    return proposal.where(moved, chains), Transition(
        acceptance_rate=np.exp(-np.maximum(error, 0)),
        diverging=error > DIVERGENT_ENERGY,
        energy=np.where(moved, after, before),
        n_steps=np.full(len(error), steps * len(DRIFTS), np.int16),
    )
