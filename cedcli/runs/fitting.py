"""One fit, or one shard of it, from its settings to its folder."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from cedcli.designs.estimands import Estimands
from cedcli.designs.study import Study
from cedcli.errors import InputError
from cedcli.jobs.allotment import allotted_cpus, require_memory
from cedcli.jobs.archive import read_archive, write_archive
from cedcli.jobs.files import WRITTEN, current, settle, whole_set
from cedcli.jobs.lock import locked
from cedcli.jobs.progress import Progress
from cedcli.jobs.shard import WHOLE, Shard
from cedcli.jobs.store import Store
from cedcli.jobs.workers import numerics
from cedcli.runs import repeat
from cedcli.runs.folder import CHAINS, refuse_foreign_files, remove_outdated, write_record
from cedcli.runs.identity import chains_key, effects_key, software
from cedcli.runs.job import Job
from cedcli.runs.memory import chain_memory, data_memory
from cedcli.runs.plan import ATTEMPTS
from cedcli.runs.results import write_results
from cedcli.runs.schedule import Course
from cedcli.runs.setup import job_for
from cedcli.runs.trail import RECORDS, Saved, Trail
from cedcli.runs.unfinished import COMMAND

SMALLER = "use fewer covariates, subgroups, draws or workers"


def saved_chains(folder: Path, key: str) -> list[Saved] | None:
    """Each group's, if the finished run has them and they are of use to this ced."""
    path = current(folder, CHAINS)
    found, saved = (path.exists() and read_archive(path, RECORDS)) or ("", [])
    return saved if found == key else None


class Fit:
    """Creating one refuses a folder that holds something else, and writes nothing."""

    def __init__(self, study: Study, folder: Path | None, *, overwrite: bool) -> None:
        study.require_fittable()
        self.study, self._description, self._overwrite = study, study.describe(), overwrite
        self.folder = study.settings.output if folder is None else folder
        self._store = Store(self.folder, COMMAND, chains_key(self._description))
        self._earlier = self._look()

    def again(self) -> Fit:
        """As the folder now stands, and without overwriting."""
        return Fit(self.study, self.folder, overwrite=False)

    def _look(self) -> repeat.Earlier:
        earlier = repeat.Earlier()
        if not self._overwrite:
            earlier = repeat.compare_with_finished(self.folder, self._description)
        if not earlier.up_to_date:
            refuse_foreign_files(self.folder)
            if not self._overwrite:
                repeat.refuse_other_checkpoints(self.folder, self._description)
        return earlier

    @cached_property
    def _model(self) -> tuple[Job, Estimands]:
        return job_for(self.study, self.study.mixture(), self._earlier.draws)

    @property
    def tasks(self) -> int:
        return len(self._model[0].plan.groups)

    def memory(self, tasks: range, workers: int) -> float:
        job, estimands = self._model
        quantities = len(estimands.effects) + job.posterior.shared
        return data_memory(self.study) + chain_memory(job, quantities, tasks, workers)

    def _prepare(self, shard: Shard, workers: int, progress: Progress) -> tuple[range, int]:
        """The shard's tasks, and the workers for them."""
        require_memory(data_memory(self.study), "This fit", SMALLER)
        job, tasks, cpus = self._model[0], shard.tasks(self.tasks), allotted_cpus()
        count = min(workers, len(tasks))
        require_memory(self.memory(tasks, count), "This fit", SMALLER)
        layout = f"{job.plan.chains} chains make {self.tasks} groups"
        enough = f"mcmc.chains: {min(job.posterior.chains * workers * shard.of, 1024)}"
        if not tasks:
            progress.note(f"{layout}, so shard {shard} has nothing to do.")
        elif count < min(workers, cpus):
            progress.note(
                f"{layout}, and each uses one CPU, so this job can use only {count} of its "
                f"{cpus}. Ask for fewer CPUs or, for more draws in the same time, set {enough}."
            )
        else:
            own = f"; shard {shard} runs {len(tasks)}" * (shard != WHOLE)
            progress.note(f"{layout}{own}, on {count} of the {cpus} CPUs allotted.")
        return tasks, count

    def _trails(self, tasks: range, progress: Progress) -> dict[int, Trail]:
        """With all the work that the folder holds for them."""
        effects, plan = effects_key(self._description), self._model[0].plan
        trails = {index: Trail(index, effects, self._store) for index in tasks}
        if self._earlier.draws:
            if saved := saved_chains(self.folder, self._store.key):
                for index in tasks:
                    trails[index].restore(saved[index])
            else:
                warnings.warn(
                    f"{self.folder} has no {CHAINS} that this ced and these libraries can go on "
                    "from, so the seeded run is replayed from its start.",
                    stacklevel=1,
                )
        for index, checkpoint in self._store.read(tasks, RECORDS):
            trails[index].restore(checkpoint)
        if begun := sum(trail.begun for trail in trails.values()):
            progress.note(f"Going on from the saved work of {begun} of {len(tasks)} groups.")
        warmup = [sum(plan.windows(attempt)) for attempt in range(len(ATTEMPTS))]
        self._store.describe(
            {key: self._description[key] for key in ("config", "data_hash")}
            | {"software": software()}
            | {"plan": {"groups": self.tasks, "warmup": warmup, "draws": plan.first_draws}}
        )
        return trails

    @contextmanager
    def _course(self, tasks: range, workers: int, progress: Progress) -> Iterator[Course]:
        if self._look() != self._earlier:
            raise InputError(f"Another ced has just finished in {self.folder}. Run this again.")
        course = Course(self._model[0], self._trails(tasks, progress), workers, progress)
        with numerics(), course.crew:
            yield course

    @property
    def finished(self) -> bool:
        return self._earlier.up_to_date

    def up_to_date(self, progress: Progress) -> bool:
        if self._earlier.up_to_date:
            progress.note(f"Nothing has changed since the run in {self.folder}")
        return self._earlier.up_to_date

    def _tidy(self) -> None:
        """After a run that was killed just as it finished."""
        manifest = self._store.manifest() or self._description
        spent = self._store.path.exists() and not repeat.changed_keys(manifest, self._description)
        if spent or (self.folder / WRITTEN).exists():
            with locked(self.folder):
                settle(self.folder)
                if spent:
                    self._store.remove()
                    Store.remove_every(self.folder)

    def run_shard(self, shard: Shard, workers: int, progress: Progress) -> None:
        """The planned rounds. Whether they are enough is for a whole fit to judge."""
        tasks, count = self._prepare(shard, workers, progress)
        if tasks:
            with locked(self.folder, tasks), self._course(tasks, count, progress) as course:
                course.advance(self._model[0].plan.first_draws)
                course.crew.save()

    def _finish(self, course: Course, started: float) -> None:
        design, samples = self.study.design_table(), course.sample()
        timings = {"sampling_seconds": round(time.perf_counter() - started, 3)}
        with whole_set(self.folder) as place:
            record = write_results(place, self.study, design, *self._model, samples)
            write_archive(place / CHAINS, (self._store.key, course.everything()))
            timings["total_seconds"] = round(time.perf_counter() - started, 3)
            write_record(place, self._description | record | {"timings": timings})

    def run(self, workers: int, progress: Progress) -> None:
        if self.up_to_date(progress):
            self._tidy()
            return
        started = time.perf_counter()
        tasks, count = self._prepare(WHOLE, workers, progress)
        with locked(self.folder):
            with self._course(tasks, count, progress) as course:
                self._finish(course, started)
            remove_outdated(self.folder, self._description)
            Store.remove_every(self.folder, COMMAND)
        progress.note(f"Wrote {self.folder}")
