"""The run folder: its files, finding one and reading it."""

import contextlib
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from cedcli.analysis import findings
from cedcli.arrays import Array
from cedcli.designs.effects import Effect
from cedcli.errors import InputError
from cedcli.jobs.files import WRITING, WRITTEN, current
from cedcli.jobs.store import CHECKPOINTS, Store
from cedcli.runs.identity import answers_key
from cedcli.runs.migration import current_config, migrate
from cedcli.runs.unfinished import COMMAND, how_far, last_saved

FORMAT_VERSION = 4
EFFECTS, PARAMETERS, DRAWS, RECORD = "effects.csv", "parameters.csv", "draws.nc", "run.json"
DESIGN, CHAINS = "design.csv", "chains.npz"
FILES = {DRAWS: 1, PARAMETERS: 1, EFFECTS: 1, RECORD: 1, DESIGN: 2, CHAINS: 4}  # since which format
RESULT_FILES = [name for name in FILES if name != CHAINS]  # that one only saves time
SENSITIVITY, SENSITIVITY_RECORD = "sensitivity.csv", "sensitivity.json"
REPORT, FIGURES = "report.html", "figures"
OUR_REPORT = b'<meta name="generator" content="ced">'
EFFECT_KEY = ["estimand", "stratum", "assumption", "population", "subgroup"]
RESULTS = Path("results")


def results_for(table: pd.DataFrame, effect: Sequence[str]) -> pd.DataFrame:
    """One effect's rows of a sensitivity table, less those whose refit failed."""
    own = (table[EFFECT_KEY] == list(effect)).all(axis=1)
    return table[own & (table["problem"] == "")].dropna(subset="mean")


class Sensitivity(NamedTuple):
    table: pd.DataFrame
    record: dict[str, Any]  # for each analysis, its sentences and tipping points


@dataclass(frozen=True, eq=False)
class Run:
    """A finished fit, as its folder holds it."""

    folder: Path
    effects: pd.DataFrame
    parameters: pd.DataFrame
    design: pd.DataFrame
    record: dict[str, Any]
    sensitivity: Sensitivity | None = None
    interval: float | None = None  # of `effects` and `parameters`, if it is not the config's

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, trusted={self.trusted})"

    @property
    def trusted(self) -> bool:
        return self.record["verdict"]["trusted"]

    @property
    def problems(self) -> list[str]:
        """Why the results are not to be trusted, and what to do."""
        return self.record["verdict"]["problems"]

    @property
    def keys(self) -> list[Effect]:
        return [Effect(*row) for row in self.effects[EFFECT_KEY].itertuples(index=False)]

    @property
    def rows(self) -> dict[Effect, Any]:
        """Each effect's row of `effects`."""
        return dict(zip(self.keys, self.effects.itertuples(index=False), strict=True))

    def draws(self, table: str = "effects") -> Array:
        """(chain, draw, row), for the rows of `effects` or of `parameters`."""
        from cedcli.runs.draws_file import read_draws

        with _reading(path := current(self.folder, DRAWS)):
            return read_draws(path, table)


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
    with _reading(path := current(folder, RECORD)):
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer version of ced. Upgrade to open it.")
        return migrate(record)


def read_table(path: Path, key: list[str]) -> pd.DataFrame:
    with _reading(path):
        table = pd.read_csv(path, dtype=str)  # Python reads the numbers back exactly
        table[key] = table[key].fillna("")
        return table.astype(dict.fromkeys(table.columns.difference(key), float))


def read_run(folder: Path) -> Run:
    unfinished = how_far(folder)
    if not current(folder, RECORD).is_file():
        raise InputError(
            unfinished or f"There is no run in {folder}. Make one with: ced fit CONFIG"
        )
    if unfinished:
        warnings.warn(f"{unfinished} These tables are from the fit before it.", stacklevel=1)
    record = read_record(folder)
    effects = read_table(current(folder, EFFECTS), EFFECT_KEY)
    design = pd.DataFrame(columns=findings.KEY + findings.FIGURES)
    if record["format_version"] > 1:
        design = read_table(current(folder, DESIGN), findings.KEY)
    parameters = read_table(current(folder, PARAMETERS), ["parameter"])
    return Run(folder, effects, parameters, design, record, _read_sensitivity(folder, record))


def sensitivity_record(folder: Path) -> dict[str, Any] | None:
    """None unless ced wrote one."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        found = json.loads(current(folder, SENSITIVITY_RECORD).read_text(encoding="utf-8"))
        if {"config", "data_hash", "analyses"} <= {*found}:
            return found | {"config": current_config(found["config"])}
    return None


def _read_sensitivity(folder: Path, record: dict[str, Any]) -> Sensitivity | None:
    found, path = sensitivity_record(folder), current(folder, SENSITIVITY)
    if not found or answers_key(found) != answers_key(record) or not path.exists():
        return None
    table = read_table(path, ["analysis", "setting", *EFFECT_KEY, "method", "problem"])
    return Sensitivity(table, found)


def report_files(folder: Path) -> list[Path]:
    """Those that ced wrote. The report names its figures."""
    text = (folder / REPORT).read_bytes() if (folder / REPORT).is_file() else b""
    names = re.findall(rb'<figure id="([a-z-]+)"', text)
    figures = [folder / FIGURES / f"{n.decode()}.{kind}" for n in names for kind in ("svg", "pdf")]
    return [*figures, folder / REPORT] if OUR_REPORT in text else []


def remove_outdated(folder: Path, record: dict[str, Any]) -> None:
    """What was made from an earlier fit must not stand beside this one's tables."""
    paths = report_files(folder)
    if (found := sensitivity_record(folder)) and answers_key(found) != answers_key(record):
        paths += [folder / SENSITIVITY, folder / SENSITIVITY_RECORD]
    for path in paths:
        path.unlink(missing_ok=True)


def newest_run() -> Path:
    """Finished or not."""
    found = [(path.stat().st_mtime, path.parent) for path in RESULTS.rglob(RECORD)]
    for path in RESULTS.rglob(CHECKPOINTS):
        found += [(last_saved(each), path.parent) for each in Store.every(path.parent, COMMAND)]
    found = [each for each in found if each[1].name not in (WRITING, WRITTEN)]
    if not found:
        raise InputError(f"There is no run under {RESULTS}/. Name a run's folder or its config.")
    return max(found)[1]


def refuse_foreign_files(folder: Path) -> None:
    format = 0
    with _reading(path := current(folder, RECORD)):
        if match := path.exists() and re.search(rb'"format_version": (\d+)', path.read_bytes()):
            format = int(match[1])
    if foreign := [name for name in FILES if FILES[name] > format and (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {', '.join(foreign)} but no record that ced wrote them, so nothing "
            "there will be replaced. Move those files, or choose another --output."
        )


def write_record(place: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2, allow_nan=False)
    (place / RECORD).write_text(text + "\n", encoding="utf-8")
