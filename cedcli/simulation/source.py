"""Where a config's truths come from: its `simulation` section, or else its data."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cedcli.config.load import Settings, load_settings
from cedcli.config.relevance import check_relevance
from cedcli.designs.choice import read_design, read_study
from cedcli.designs.study import Study
from cedcli.errors import InputError, UntrustedRunWarning
from cedcli.jobs.progress import Progress
from cedcli.model.posterior import Posterior
from cedcli.simulation.files import SimulatedTrial, truth_table
from cedcli.simulation.imitation import posterior_world, prior_world
from cedcli.simulation.stated import stated_world
from cedcli.simulation.world import Simulated, World

PILOTS = 20  # a single trial may be refused by chance


def stream(settings: Settings, size: int | None, replicate: int) -> np.random.Generator:
    return np.random.default_rng([settings.config.mcmc.seed, 1, size or 0, replicate])


def read_simulated(world: World, trial: Simulated, seed: int) -> Study:
    """As `ced fit` would, and with its refusals."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        study = read_design(load_settings(world.analysis, {"mcmc.seed": seed}), trial.frame)
    study.require_fittable()
    return study


class Source:
    """Creating one refuses bad input, and fits nothing. A size of None is the trial's own."""

    def __init__(
        self, settings: Settings, frame: pd.DataFrame | None, sizes: list[int | None]
    ) -> None:
        self._settings, self._sizes, self._frame = settings, sizes, frame
        self._stated: list[World] = []
        for name, decisions in settings.config.estimands.regimes.items():
            if any(each.thresholds == [] for each in decisions):
                place = settings.origins.describe("estimands", "regimes", name)
                raise InputError(
                    f"{place}: a scan would differ in every trial. List its thresholds."
                )
        if not settings.config.simulation:
            self.study = read_study(settings, frame)
            self.study.require_fittable()
        elif frame is not None:
            raise InputError("With a simulation section, the DataFrame would not be used.")
        else:
            self._stated = [stated_world(settings, size) for size in sizes]
            self.study, self._frame = self._pilot()
            check_relevance(settings, self.study.found())

    def _pilot(self) -> tuple[Study, pd.DataFrame]:
        world, generator = self._stated[-1], stream(self._settings, None, 0)
        for _ in range(PILOTS):
            trial = world.simulate(0, generator)
            try:
                return read_simulated(world, trial, 0), trial.frame
            except InputError as error:
                refusal = error
        place = self._settings.origins.describe("simulation")
        raise InputError(f"{place}: ced fit would refuse the trials that this gives. {refusal}")

    @cached_property
    def data_hash(self) -> str | None:
        return None if self._stated else self.study.trial.fingerprint()

    def from_priors(self) -> World:
        return prior_world(self.study, self._frame)

    def worlds(self, workers: int, progress: Progress) -> list[World]:
        """One for each size."""
        if self._stated:
            return self._stated
        progress.note("No truth is stated, so the truths come from a fit of the data.")
        world = posterior_world(self.study, self._frame, workers, progress)
        generator = np.random.default_rng(self._settings.config.mcmc.seed)
        return [
            replace(world, cohort=world.cohort.resized(size, generator)) if size else world
            for size in self._sizes
        ]

    def one_trial(self, workers: int, progress: Progress) -> SimulatedTrial:
        (world,) = self.worlds(workers, progress)
        for doubt in world.doubts:
            warnings.warn(doubt, UntrustedRunWarning, stacklevel=3)
        if not (self._stated or world.baseline.empty):
            progress.note("The simulated people have the real ones' covariates, so guard them too.")
        trial = world.simulate(0, stream(self._settings, None, 0))
        reported = self.study.estimands(Posterior(self.study.mixture())).effects
        return SimulatedTrial(trial.frame, truth_table(trial.truth, reported), world.analysis)
