"""The run folder: finding one, reading it, and writing it whole."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cedcli.analysis import findings
from cedcli.errors import InputError
from cedcli.runs.migration import migrate

FORMAT_VERSION = 3
EFFECTS, PARAMETERS, DRAWS, RECORD = "effects.csv", "parameters.csv", "draws.nc", "run.json"
DESIGN = "design.csv"
FILES = (DRAWS, PARAMETERS, EFFECTS, DESIGN, RECORD)  # the record, last, marks a finished run
EFFECT_KEY = ["estimand", "stratum", "assumption", "population", "subgroup"]
RESULTS = Path("results")


@dataclass(frozen=True, eq=False)
class Run:
    """A finished fit, as its folder holds it."""

    folder: Path
    effects: pd.DataFrame
    parameters: pd.DataFrame
    design: pd.DataFrame
    record: dict[str, Any]

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, trusted={self.trusted})"

    @property
    def trusted(self) -> bool:
        return self.record["verdict"]["trusted"]

    @property
    def problems(self) -> list[str]:
        """Why the results are not to be trusted, and what to do."""
        return self.record["verdict"]["problems"]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not as ced wrote it"
        raise InputError(
            f"Cannot read {path}: {reason}. Fit again with --overwrite, or choose another folder."
        ) from None


def read_record(folder: Path) -> dict[str, Any]:
    with _reading(folder / RECORD):
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer version of ced. Upgrade to open it.")
        return migrate(record)


def _read_table(path: Path, key: list[str]) -> pd.DataFrame:
    with _reading(path):
        table = pd.read_csv(path, dtype=str)  # Python reads the numbers back exactly
        table[key] = table[key].fillna("")
        return table.astype(dict.fromkeys(table.columns.difference(key), float))


def read_run(folder: Path) -> Run:
    if not (folder / RECORD).is_file():
        raise InputError(f"There is no finished run in {folder}. Make one with: ced fit CONFIG")
    record = read_record(folder)
    effects = _read_table(folder / EFFECTS, EFFECT_KEY)
    design = pd.DataFrame(columns=findings.KEY + findings.FIGURES)
    if record["format_version"] > 1:
        design = _read_table(folder / DESIGN, findings.KEY)
    return Run(folder, effects, _read_table(folder / PARAMETERS, ["parameter"]), design, record)


def newest_run() -> Path:
    records = list(RESULTS.rglob(RECORD))
    if not records:
        raise InputError(f"There is no run under {RESULTS}/. Name a run's folder or its config.")
    return max(records, key=lambda path: path.stat().st_mtime_ns).parent


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot write to the output folder {folder}: {reason}.") from None


def check_writable(folder: Path) -> None:
    """Before sampling, and without leaving anything behind."""
    with _writing(folder):
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        present = [name for name in FILES if (folder / name).exists()]
        record = (folder / RECORD).read_bytes() if RECORD in present else b""
    ours = b'"format_version"' in record
    if b'"format_version": 1,' in record and DESIGN in present:
        present, ours = [DESIGN], False  # that format had no such file
    if present and not ours:
        raise InputError(
            f"{folder} holds {', '.join(present)} but no record that ced wrote them, so nothing "
            "there will be replaced. Move those files, or choose another --output."
        )


@contextlib.contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A place to write the files. They replace the folder's only once all are complete."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        place = Path(tempfile.mkdtemp(prefix=".writing-", dir=folder))
        try:
            yield place
            for name in FILES:
                with (place / name).open("rb+") as file:
                    os.fsync(file.fileno())
            for name in FILES:
                (place / name).replace(folder / name)
        finally:
            shutil.rmtree(place, ignore_errors=True)


def write_tables(place: Path, tables: dict[str, pd.DataFrame], record: dict[str, Any]) -> None:
    for name, table in tables.items():
        table.to_csv(place / name, index=False)
    text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2, allow_nan=False)
    (place / RECORD).write_text(text + "\n", encoding="utf-8")
