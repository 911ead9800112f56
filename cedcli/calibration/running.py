"""A calibration, or one shard of it, from its settings to its folder."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.calibration import folder as files
from cedcli.calibration.performance import FIGURES, performance
from cedcli.calibration.replicates import Order, Replicate, Replicates
from cedcli.calibration.uniformity import uniformity
from cedcli.config.load import Settings
from cedcli.config.simulation import MOST_PEOPLE
from cedcli.designs.effects import Effect
from cedcli.errors import InputError
from cedcli.jobs.allotment import require_memory
from cedcli.jobs.archive import read_archive, write_archive
from cedcli.jobs.batch import run_batch
from cedcli.jobs.files import current, whole_set
from cedcli.jobs.lock import locked
from cedcli.jobs.progress import Progress
from cedcli.jobs.shard import Shard
from cedcli.jobs.store import Store, key_of
from cedcli.runs.identity import settings_of, software
from cedcli.runs.memory import data_memory
from cedcli.runs.repeat import changed_keys
from cedcli.simulation.source import Source

COMMAND = "calibrate"
MOST_FITS = 100_000
RECORDS = Replicate, Effect


def _kind(failure: str) -> str:
    """Without the figures that make each one different."""
    return re.split(r"[:,]|\. ", failure.removeprefix("Refused. ").split("): ")[-1])[0].rstrip(".")


class Calibrating:
    """Creating one refuses bad input, and writes nothing."""

    def __init__(
        self,
        settings: Settings,
        frame: pd.DataFrame | None,
        folder: Path | None,
        replicates: int,
        grid: dict[str, Sequence[int]],
        *,
        ranks: bool,
        overwrite: bool,
    ) -> None:
        config, self._replicates, self._ranks = settings.config, replicates, ranks
        self._settings, self._unit = settings, "clusters" if config.data.cluster else "people"
        self._sizes: list[int | None] = [*sorted({*grid.pop(self._unit)})] or [None]
        self._check(grid)
        self._source = Source(settings, frame, self._sizes)
        trial = self._source.study.trial
        self._own_size = len(trial.cluster.names if trial.cluster else trial.arm)
        self._largest = (self._sizes[-1] or self._own_size) / self._own_size
        if self._largest > max(MOST_PEOPLE / len(trial.arm), 1):
            raise InputError(f"--{self._unit}: that is over the limit of {MOST_PEOPLE:,} people.")
        self.folder = folder or Path(
            "results", f"{settings.name}_{'ranks' if ranks else 'calibration'}"
        )
        self._asked: dict[str, Any] = {"config": config.model_dump(mode="json"), "ranks": ranks}
        self._asked |= {"sizes": self._sizes, "data_hash": self._source.data_hash}
        identity = self._asked | {
            "config": [settings_of(self._asked), self._asked["config"]["simulation"]]
        }
        self._key = key_of(identity)
        self._store = Store(self.folder, COMMAND, key_of([self._key, software()]))
        self._earlier = files.earlier_record(self.folder)
        if overwrite:
            self._earlier = None
        elif self._earlier:
            self._refuse_to_lose(self._earlier)

    def _check(self, other: dict[str, Sequence[int]]) -> None:
        for name in (name for name, sizes in other.items() if sizes):
            has = "has clusters" if self._unit == "clusters" else "has no data.cluster"
            raise InputError(f"--{name}: this trial {has}, so give --{self._unit}.")
        least = 4 if self._unit == "clusters" else 20
        if self._sizes[0] is not None and self._sizes[0] < least:
            raise InputError(f"--{self._unit}: each must be at least {least}.")
        if self._ranks and self._sizes != [None]:
            raise InputError(f"--ranks takes one size of trial. Leave out --{self._unit}.")
        if not 2 <= self._replicates <= MOST_FITS // len(self._sizes):
            raise InputError(f"--replicates must be at least 2, for {MOST_FITS:,} fits at most.")

    def _refuse_to_lose(self, earlier: dict[str, Any]) -> None:
        if earlier["key"] != self._key:
            changed = changed_keys(earlier, self._asked) or ["the truth, the data or the options"]
            difference = f"a different calibration ({', '.join(changed)})"
        elif (done := earlier["replicates"]) > self._replicates:
            difference = f"{done} replicates, more than are now asked for"
        else:
            return
        raise InputError(
            f"{self.folder} holds {difference}. Add --overwrite to replace it, or choose another "
            "--output."
        )

    @property
    def tasks(self) -> int:
        return self._replicates * len(self._sizes)

    def memory(self, tasks: range, workers: int) -> float:
        return data_memory(self._source.study, self._largest * min(workers, len(tasks)))

    def up_to_date(self, progress: Progress) -> bool:
        same = bool(self._earlier and self._earlier["replicates"] == self._replicates)
        if same:
            progress.note(f"Nothing has changed since the calibration in {self.folder}")
        return same

    def _work(
        self, own: range, workers: int, progress: Progress
    ) -> tuple[dict[int, Replicate], Sequence[str]]:
        """With any doubts of the fit that the truths come from."""
        done: dict[int, Replicate] = {}
        require_memory(self.memory(own, workers), "Calibrating", "use fewer workers")
        if self._earlier and (path := current(self.folder, files.SAVED)).exists():
            key, saved = read_archive(path, RECORDS) or ("", {})
            done = saved if key == self._store.key else {}
        worlds = (
            [self._source.from_priors()] if self._ranks else self._source.worlds(workers, progress)
        )
        replicates, sizes = Replicates(self._settings, worlds), self._sizes
        orders = {
            task: Order(task % len(sizes), sizes[task % len(sizes)], task // len(sizes))
            for task in own
            if task not in done
        }
        work = replicates.ranks if self._ranks else replicates.intervals
        done |= run_batch(work, orders, self._store, workers, progress, "Fitting trials", RECORDS)
        return {task: done[task] for task in own}, worlds[0].doubts

    def run_shard(self, shard: Shard, workers: int, progress: Progress) -> None:
        with locked(self.folder, shard.tasks(self.tasks)):
            self._work(shard.tasks(self.tasks), workers, progress)

    def _rows(self, results: dict[int, Replicate]) -> pd.DataFrame:
        """replicates.csv. A trial that was refused has one row, without an effect."""
        names, rows = ["rank"] if self._ranks else FIGURES, []
        blank = [(Effect("", "", "", ""), [np.nan] * len(names))]
        for task, each in results.items():
            replicate, place = divmod(task, len(self._sizes))
            about = replicate + 1, self._sizes[place] or self._own_size
            for effect, figures in [*zip(each.effects, each.figures, strict=True)] or blank:
                rows.append((*about, *effect, *figures, each.failure, each.flag))
        columns = ["replicate", self._unit, *Effect._fields, *names, "failure", "flag"]
        return pd.DataFrame(rows, columns=columns)

    def _write(self, results: dict[int, Replicate], doubts: Sequence[str]) -> list[str]:
        from cedcli.calibration.plots import power_curves, rank_curves
        from cedcli.reporting.html.canvas import drawn, styled

        if not any(each.effects for each in results.values()):
            raise InputError(f"No simulated trial could be fitted. {results[0].failure}")
        rows, ranks = self._rows(results), self._ranks
        table = (
            uniformity(rows, self._replicates)
            if ranks
            else performance(rows, self._unit, self._replicates)
        )
        record = self._asked | {"key": self._key, "replicates": self._replicates}
        record |= {"name": self._settings.name, "software": software(), "doubts": doubts}
        record["failures"] = Counter(_kind(e.failure) for e in results.values() if e.failure)
        record["flagged"] = sum(bool(each.flag) for each in results.values())
        with whole_set(self.folder) as draft, styled():
            table.to_csv(draft / files.TABLES[ranks], index=False)
            rows.to_csv(draft / files.REPLICATES, index=False)
            write_archive(draft / files.SAVED, (self._store.key, results))
            if ranks or self._sizes[1:]:
                figure = rank_curves(rows, table) if ranks else power_curves(table, self._unit)
                (draft / files.PLOTS[ranks]).write_bytes(drawn(figure, "svg"))
            (draft / files.RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
            return [path.name for path in draft.iterdir()]

    def run(self, workers: int, progress: Progress) -> None:
        if self.up_to_date(progress):
            return
        with locked(self.folder):
            written = self._write(*self._work(range(self.tasks), workers, progress))
            for name in {*files.FILES} - {*written}:  # of a calibration that this one replaces
                (self.folder / name).unlink(missing_ok=True)
            self._store.remove()
            Store.remove_every(self.folder)
        progress.note(f"Wrote {self.folder}")
