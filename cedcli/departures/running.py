"""A fit's sensitivity analyses, or one shard of them, from its folder to sensitivity.csv."""

import json
from functools import cached_property

import pandas as pd

from cedcli.departures import menu, shifts
from cedcli.departures.main_fit import MainFit
from cedcli.departures.points import COLUMNS, FIGURES, Point, Rows
from cedcli.departures.refits import REFIT, Refits
from cedcli.departures.tipping import findings, unconfirmed
from cedcli.errors import InputError
from cedcli.jobs.allotment import require_memory
from cedcli.jobs.batch import run_batch
from cedcli.jobs.files import current, whole_set
from cedcli.jobs.lock import locked
from cedcli.jobs.progress import Progress
from cedcli.jobs.shard import Shard
from cedcli.jobs.store import Store, key_of
from cedcli.runs.fitting import Fit
from cedcli.runs.folder import SENSITIVITY, SENSITIVITY_RECORD, read_run, sensitivity_record
from cedcli.runs.identity import software
from cedcli.runs.migration import current_config
from cedcli.text import never_a_formula

COMMAND = "sensitivity"
REFINEMENTS = 2
TEXTS = [name for name in COLUMNS if name not in ("value", *FIGURES)]


class Sensitivity:
    """It needs a finished fit."""

    def __init__(self, fit: Fit, frame: pd.DataFrame | None) -> None:
        self._fit, self.folder = fit, fit.folder
        if not fit.finished:
            raise InputError(
                f"{self.folder} has no finished fit of this config. Run ced fit first, with the "
                "same options."
            )
        self._main = MainFit(fit.study, frame, read_run(self.folder))
        record, asked = self._main.run.record, fit.study.config.sensitivity.model_dump(mode="json")
        self._asked = {"fit": record["finished"], "data_hash": record["data_hash"]}
        self._asked["config"] = current_config(record["config"] | {"sensitivity": asked})
        self._store = Store(self.folder, COMMAND, key_of([self._asked, software()]))
        if not sensitivity_record(self.folder):
            for name in (SENSITIVITY, SENSITIVITY_RECORD):
                if (self.folder / name).exists():
                    raise InputError(f"ced did not write {self.folder / name}. Move it away first.")

    @cached_property
    def _menu(self) -> dict[str, list[menu.Series] | str]:
        return menu.choose(self._main)

    @cached_property
    def _series(self) -> list[tuple[str, menu.Series]]:
        return [(k, each) for k, own in self._menu.items() if isinstance(own, list) for each in own]

    @cached_property
    def _points(self) -> list[Point]:
        """Those that take work. Refits with defiers take the most, so they start first."""
        points = [
            Point(name, series.setting, float(value))
            for name, series in self._series
            for value in series.values
            if series.slopes is None and value != series.null
        ]
        return sorted(points, key=lambda point: point.analysis != "defiers")

    @property
    def tasks(self) -> int:
        return len(self._points)

    def memory(self, tasks: range, workers: int) -> float:
        return self._fit.memory(range(self._fit.tasks), 1) * max(min(workers, len(tasks)), 1)

    def up_to_date(self, progress: Progress) -> bool:
        earlier = self._main.run.sensitivity
        same = earlier is not None and self._asked.items() <= earlier.record.items()
        if same:
            progress.note(f"Nothing has changed since the analyses in {self.folder}")
        return same

    def _work(self, points: list[Point], own: range, workers: int, progress: Progress) -> Rows:
        if not own:
            return []
        require_memory(self.memory(own, workers), "Refitting", "use fewer workers")
        refits, orders = Refits(self._main, self._store.key), {at: points[at] for at in own}
        results = run_batch(refits, orders, self._store, workers, progress, "Refitting")
        return [row for rows in results.values() for row in rows]

    def run_shard(self, shard: Shard, workers: int, progress: Progress) -> None:
        with locked(self.folder, shard.tasks(self.tasks)):
            self._work(self._points, shard.tasks(self.tasks), workers, progress)

    def _without_work(self) -> Rows:
        main, rows = self._main, []
        for name, series in self._series:
            if series.slopes is not None:
                for value in sorted({*series.values, series.null or 0.0}):
                    rows += shifts.shifted(main, Point(name, series.setting, value), series.slopes)
            elif series.null is not None:
                rows += main.rows_of(Point(name, series.setting, series.null), main.draws, "fit")
        return rows

    def _table(self, rows: Rows) -> pd.DataFrame:
        table = pd.DataFrame(rows, columns=COLUMNS)
        table[TEXTS] = table[TEXTS].fillna("")
        place = {(name, each.setting): at for at, (name, each) in enumerate(self._series)}
        order = [place[key] for key in zip(table["analysis"], table["setting"], strict=True)]
        return table.assign(order=order).sort_values(["order", "value"], kind="stable")[COLUMNS]

    def _closer(self, table: pd.DataFrame) -> list[Point]:
        """An interval's end need not move in a straight line, so refit where it seems to tip."""
        return [
            Point(name, series.setting, value)
            for name, series in self._series
            if series.axis and series.slopes is None
            for value in unconfirmed(series, table[table["analysis"] == name])
        ]

    def _write(self, table: pd.DataFrame) -> None:
        analyses = {
            name: {"title": menu.TITLES[name], "skipped": own}
            if isinstance(own, str)
            else findings(self._main, name, own, table[table["analysis"] == name])
            for name, own in self._menu.items()
        }
        with whole_set(self.folder) as draft:
            table[TEXTS] = table[TEXTS].map(never_a_formula)
            table.to_csv(draft / SENSITIVITY, index=False)
            text = json.dumps(self._asked | {"analyses": analyses}, indent=2)
            (draft / SENSITIVITY_RECORD).write_text(text + "\n", encoding="utf-8")

    def run(self, workers: int, progress: Progress) -> None:
        if self.up_to_date(progress):
            return
        with locked(self.folder):
            points, rows, fresh = list[Point](), self._without_work(), self._points
            for _ in range(1 + REFINEMENTS):
                own, points = range(len(points), len(points) + len(fresh)), points + fresh
                rows += self._work(points, own, workers, progress)
                fresh = [each for each in self._closer(self._table(rows)) if each not in points]
            self._write(self._table(rows))
            Store.remove_every(self.folder, COMMAND, REFIT)
        progress.note(f"Wrote {current(self.folder, SENSITIVITY)}")
