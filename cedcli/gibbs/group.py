"""A group of Gibbs chains with its own adaptation: the unit of work for one process."""

from dataclasses import dataclass, replace

import numpy as np

from cedcli.arrays import Array
from cedcli.gibbs.covariances import update_covariances
from cedcli.gibbs.probits import ProbitSteps
from cedcli.gibbs.walks import ACCEPTANCE, Proposals, Walks
from cedcli.model.populations import draw_strata
from cedcli.model.posterior import Posterior
from cedcli.sampling import group as hamiltonian
from cedcli.sampling.adaptation import Stretch
from cedcli.sampling.curvature import shared_rows, spaced
from cedcli.sampling.metric import Metric, from_draws

SWEEPS = 10  # for each draw; those between are too alike to be worth their effects
FIRST_SCALE = 2.0


@dataclass(frozen=True)
class Group:
    position: Array
    proposals: Proposals
    history: Array | None = None  # what a window that is under way has seen so far

    def keeping(self, count: int, first: int) -> Group:
        chosen = hamiltonian.kept(len(self.position), count, first)
        return replace(self, position=self.position[chosen])


def _widths(posterior: Posterior, position: Array) -> Array:
    curvature = shared_rows(posterior, posterior.force, position).diagonal()
    return np.maximum(curvature[: posterior.layout.extras.start], 1) ** -0.5


class Runner:
    """Moves a group."""

    def __init__(self, posterior: Posterior, group: Group, generator: np.random.Generator) -> None:
        self._posterior, self._generator = posterior, generator
        self._position, self._proposals = group.position.copy(), group.proposals
        self._history = [] if group.history is None else [group.history]
        self._walks, self._probits = Walks(posterior, group.proposals), ProbitSteps(posterior)

    @property
    def group(self) -> Group:
        return Group(self._position.copy(), self._proposals)

    def _sweep(self) -> Array:
        posterior, position, generator = self._posterior, self._position, self._generator
        rates = self._walks.update(position, self._proposals.scales, generator)
        parameters = posterior.exact.unpack(position)[0]
        strata = draw_strata(posterior, parameters, generator)
        self._probits.update(position, parameters, strata, generator)
        update_covariances(posterior, position, generator)
        return rates

    def advance(self) -> hamiltonian.Draws:
        rate = np.mean([self._sweep()[0] for _ in range(SWEEPS)])
        chains = len(self._position)
        statistics = {"acceptance_rate": np.full(chains, rate), "diverging": np.zeros(chains, bool)}
        return hamiltonian.Draws(self._position.copy(), np.zeros(chains, int), statistics)

    def warm_up(self, stretch: Stretch, acceptance: float) -> Group:
        """Tune the walks' scales and, at the window's end, learn their shapes from its draws."""
        history, posterior = self._history, self._posterior
        window, sweeps = stretch.window, stretch.length * SWEEPS
        every = max(SWEEPS // 2, sweeps * self._position.size // hamiltonian.MOST_HISTORY)
        for sweep in range(stretch.first * SWEEPS, stretch.stop * SWEEPS):
            change = np.exp((self._sweep() - ACCEPTANCE) / np.sqrt(sweep + 2))
            self._proposals = self._proposals._replace(scales=self._proposals.scales * change)
            if sweep >= sweeps // 4 and (sweeps - 1 - sweep) % every == 0:
                history.append(self._position.astype(np.float32))
        if stretch.stop < stretch.length:
            return replace(self.group, history=np.concatenate(history) if history else None)
        if window.probes:
            draws, previous = np.concatenate(history), self._proposals.metric
            self._proposals = self._proposals._replace(
                metric=from_draws(posterior, posterior.force, draws, window.probes, previous),
                widths=_widths(posterior, spaced(draws, window.probes)),
            )
        return self.group


def start(
    posterior: Posterior, modes: list[Metric], chains: int, generator: np.random.Generator
) -> Group:
    """In every mode. These chains cannot jump, so R-hat is what shows that there are several."""
    spread = hamiltonian.start(posterior, modes, chains, generator)
    pairs = zip((modes[each] for each in spread.mode), spread.whitened, strict=True)
    position = np.vstack([mode.centre + mode.offset(own[None]) for mode, own in pairs])
    scales = np.full(len(ACCEPTANCE), FIRST_SCALE)
    return Group(position, Proposals(modes[0], _widths(posterior, position), scales))
