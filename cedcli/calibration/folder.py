"""A calibration's folder: its files, and what they hold."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cedcli.designs.effects import Effect
from cedcli.errors import InputError
from cedcli.jobs.files import current
from cedcli.runs.folder import read_table

RECORD, REPLICATES, SAVED = "calibration.json", "replicates.csv", "replicates.npz"
TABLES = {False: "calibration.csv", True: "ranks.csv"}  # by whether it is of ranks
PLOTS = {False: "power.svg", True: "ranks.svg"}
FILES = RECORD, REPLICATES, SAVED, *TABLES.values(), *PLOTS.values()
MOST_FAILURES = 0.1


@dataclass(frozen=True, eq=False)
class Calibration:
    """A finished one, as its folder holds it."""

    folder: Path
    table: pd.DataFrame
    record: dict[str, Any]

    def __repr__(self) -> str:
        return f"Calibration({str(self.folder)!r}, problems={len(self.problems)})"

    @property
    def keys(self) -> list[Effect]:
        return [Effect(*row) for row in self.table[[*Effect._fields]].itertuples(index=False)]

    @property
    def problems(self) -> list[str]:
        record, found = self.record, [*self.record["doubts"]]
        failed, fits = sum(record["failures"].values()), record["replicates"] * len(record["sizes"])
        if failed > MOST_FAILURES * fits:
            found.append(f"{failed} of the {fits} fits failed, so the others may not be typical.")
        if record["ranks"] and not self.table["uniform"].all():
            found.append("Some ranks are not uniform, so the draws are not from the posterior.")
        return found


def earlier_record(folder: Path) -> dict[str, Any] | None:
    """Raises if the folder has files of these names that ced did not write."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        record = json.loads(current(folder, RECORD).read_text(encoding="utf-8"))
        if {"config", "data_hash", "replicates", "sizes", "ranks"} <= {*record}:
            return record
    if foreign := [name for name in FILES if (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {', '.join(foreign)} but no record that ced wrote them. Move those "
            "files, or choose another --output."
        )
    return None


def read_calibration(folder: Path) -> Calibration:
    record = earlier_record(folder)
    assert record
    key = [*Effect._fields, *["uniform"] * record["ranks"]]
    table = read_table(current(folder, TABLES[record["ranks"]]), key)
    counts = table.columns.intersection(["clusters", "people", "replicates", "failed", "flagged"])
    if record["ranks"]:
        table["uniform"] = table["uniform"] == "True"
    return Calibration(folder, table.astype(dict.fromkeys(counts, int)), record)
