"""Nanoseconds for each person, chain and gradient, beside the floor that bare ufuncs set.

    python benchmarks/gradient.py

On the race's model. The floor has only the exponentials, the logarithms and the two matrix
products that a gradient needs, in single precision, on arrays that stay in cache.
"""

import timeit
from collections.abc import Callable

import bednets
import numpy as np

from cedcli.config.load import load_settings
from cedcli.designs.choice import read_design
from cedcli.jobs.workers import numerics
from cedcli.model.posterior import Posterior

SIZES = ((500, 40), (10_000, 200), (100_000, 1_000))


def nanoseconds(function: Callable[[], object], count: int) -> float:
    repeats = max(2, 1_000_000 // count)
    return 1e9 * min(timeit.repeat(function, number=repeats, repeat=7)) / repeats / count


def floor(posterior: Posterior) -> float:
    values = np.random.default_rng(0).uniform(1, 2, (16, 2000)).astype(np.float32)
    out, design = np.empty_like(values), values[:5].copy()
    exp = nanoseconds(lambda: np.exp(values, out=out), values.size)
    log = nanoseconds(lambda: np.log(values, out=out), values.size)
    products = nanoseconds(lambda: np.matmul(values @ design.T, design, out=out), values.size)
    total = 0.0
    for block in posterior.fast.blocks:
        mixed = len(block.strata) > 1  # two log densities, and the odds of membership
        each = len(block.predictors) * (exp + products) + mixed * (2 * log + exp)
        total += len(block.people) * each
    return total / posterior.mixture.people


def measure(people: int, clusters: int) -> str:
    trial = bednets.simulate(people, clusters, seed=people)
    posterior = Posterior(read_design(load_settings(bednets.RACE), trial).mixture())
    position = posterior.starts(posterior.chains, np.random.default_rng(0))
    rough, cells = position.astype(np.float32), people * posterior.chains
    gradient = nanoseconds(lambda: posterior.force(rough), cells)
    density = nanoseconds(lambda: posterior.log_density(position), cells)
    return (
        f"{people:7,} {posterior.chains:7} {gradient:9.1f} {floor(posterior):6.1f} {density:14.1f}"
    )


if __name__ == "__main__":
    print(" people  chains  gradient  floor  exact density")
    with numerics():
        for size in SIZES:
            print(measure(*size))
