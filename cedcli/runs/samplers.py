"""The samplers, by the name that a config gives them, as a run sees them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from cedcli.gibbs import group as gibbs
from cedcli.gibbs.walks import Proposals
from cedcli.model.posterior import Posterior
from cedcli.runs.plan import USUAL, Lengths
from cedcli.sampling import group as hamiltonian
from cedcli.sampling.adaptation import History, Stretch
from cedcli.sampling.bends import Bends
from cedcli.sampling.centring import Centring
from cedcli.sampling.metric import Metric

# All that a group is made of, and so all that a checkpoint may hold of it.
RECORDS = (hamiltonian.Group, Centring, Bends, Metric, History, gibbs.Group, Proposals)


class Group(Protocol):
    """Chains and what they have learnt, with no reference to the model."""

    def keeping(self, count: int, first: int) -> Self: ...


class Runner(Protocol):
    @property
    def group(self) -> Group: ...

    def advance(self) -> hamiltonian.Draws: ...

    def warm_up(self, stretch: Stretch, acceptance: float) -> Group: ...


class Sampler(NamedTuple):
    start: Callable[[Posterior, list[Metric], int, np.random.Generator], Group]
    runner: Callable[[Posterior, Any, np.random.Generator], Runner]
    lengths: Lengths  # unless the posterior is nearly normal
    adapts_again: bool  # whether smaller steps could mend a failed run


SAMPLERS = {
    "hmc": Sampler(hamiltonian.start, hamiltonian.Runner, USUAL, adapts_again=True),
    "gibbs": Sampler(gibbs.start, gibbs.Runner, USUAL._replace(warmup=80), adapts_again=False),
}
