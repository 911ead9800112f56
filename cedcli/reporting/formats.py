"""The formats in which runs can be summarized."""

import json
import math
from collections.abc import Callable, Sequence

import pandas as pd

from cedcli.analysis.findings import Check
from cedcli.reporting.check_report import check_as_text
from cedcli.reporting.document import run_names
from cedcli.reporting.markup import as_latex, as_markdown
from cedcli.reporting.selection import frame_of, lay_out
from cedcli.reporting.terminal import as_text
from cedcli.runs.folder import Run
from cedcli.text import never_a_formula


def _csv(table: pd.DataFrame) -> str:
    table = table.map(lambda cell: never_a_formula(cell) if isinstance(cell, str) else cell)
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _as_csv(runs: Sequence[Run], table: str | None) -> str:
    """For several runs, one under another, after a column that names the run."""
    frames = [frame_of(run, table or "effects") for run in runs]
    if len(runs) == 1:
        return _csv(frames[0])
    return _csv(pd.concat(frames, keys=run_names(runs), names=["run", "row"]).reset_index("run"))


def _rows(table: pd.DataFrame) -> object:
    """JSON has no infinity, so an unbounded end is null, like a figure that does not exist."""
    known = table.notna() & ~table.isin([math.inf, -math.inf])
    return table.astype(object).where(known, None).to_dict("records")


def _as_json(runs: Sequence[Run], table: str | None) -> str:
    content = [
        {
            "run": name,
            "verdict": run.record["verdict"],
        }
        | (
            {table: _rows(frame_of(run, table))}
            if table
            else {key: _rows(getattr(run, key)) for key in ("effects", "parameters", "design")}
        )
        for name, run in zip(run_names(runs), runs, strict=True)
    ]
    return json.dumps(content, indent=2)


def _check_as_json(check: Check) -> str:
    parts = vars(check).items()
    content = {
        name: _rows(each) if isinstance(each, pd.DataFrame) else each for name, each in parts
    }
    return json.dumps(content, indent=2)


CHECK_FORMATS: dict[str, Callable[[Check], str]] = {
    "table": check_as_text,
    "csv": lambda check: _csv(check.design),
    "json": _check_as_json,
}
FORMATS: dict[str, Callable[[Sequence[Run], str | None], str]] = {
    "table": lambda runs, table: as_text(lay_out(runs, table)),
    "csv": _as_csv,
    "json": _as_json,
    "markdown": lambda runs, table: as_markdown(lay_out(runs, table)),
    "latex": lambda runs, table: as_latex(lay_out(runs, table)),
}
