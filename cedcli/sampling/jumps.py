"""Moves between modes."""

import numpy as np

from cedcli.sampling.atlas import Atlas, Chains
from cedcli.sampling.hmc import accepted


def relabel(atlas: Atlas, chains: Chains, generator: np.random.Generator) -> Chains:
    """Keep each position, and draw afresh which mode it counts under: a Gibbs step."""
    mode = np.argmax(chains.log_shares + generator.gumbel(size=chains.log_shares.shape), axis=1)
    changed = mode != chains.mode
    if not changed.any():
        return chains
    whitened = atlas.whiten(mode, chains.position)
    moved = chains._replace(mode=mode, whitened=whitened, force=atlas.force(mode, whitened))
    return moved.where(changed & np.isfinite(moved.force).all(axis=1), chains)


def jump(atlas: Atlas, chains: Chains, generator: np.random.Generator) -> Chains:
    """Propose the point with the same whitened coordinates in another mode.

    Unlike a fixed shift, this carries a typical point to a typical point when the modes differ
    in shape. Some chains sit out, or two modes of equal mass would trade them in step.
    """
    count = len(atlas.metrics)
    mode = (chains.mode + generator.integers(1, count, len(chains.mode))) % count
    proposal = atlas.chains_at(mode, chains.whitened)
    volume = np.array([metric.log_volume for metric in atlas.metrics])

    def log_mass(state: Chains) -> np.ndarray:
        return state.log_density + state.log_share + volume[state.mode]

    willing = generator.random(len(mode)) < 0.75
    usable = willing & np.isfinite(proposal.force).all(axis=1)
    return proposal.where(
        usable & accepted(log_mass(proposal) - log_mass(chains), generator), chains
    )
