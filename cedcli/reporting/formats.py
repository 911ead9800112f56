"""The formats in which runs can be summarized."""

import json
import math
from collections.abc import Callable, Sequence

import pandas as pd

from cedcli.analysis.findings import Check
from cedcli.reporting.check_report import check_as_text
from cedcli.reporting.document import lay_out, run_names
from cedcli.reporting.markup import as_latex, as_markdown
from cedcli.reporting.terminal import as_text
from cedcli.runs.folder import Run
from cedcli.text import never_a_formula


def _csv(table: pd.DataFrame) -> str:
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _as_csv(runs: Sequence[Run]) -> str:
    """effects.csv; for several runs, one under another, after a column that names the run."""
    table = runs[0].effects
    if len(runs) > 1:
        names = [never_a_formula(name) for name in run_names(runs)]
        table = pd.concat([run.effects for run in runs], keys=names, names=["run", "row"])
        table = table.reset_index("run")
    return _csv(table)


def _rows(table: pd.DataFrame) -> object:
    """JSON has no infinity, so an unbounded end is null, like a figure that does not exist."""
    known = table.notna() & ~table.isin([math.inf, -math.inf])
    return table.astype(object).where(known, None).to_dict("records")


def _as_json(runs: Sequence[Run]) -> str:
    content = [
        {
            "run": name,
            "verdict": run.record["verdict"],
            "effects": _rows(run.effects),
            "parameters": _rows(run.parameters),
            "design": _rows(run.design),
        }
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
FORMATS: dict[str, Callable[[Sequence[Run]], str]] = {
    "table": lambda runs: as_text(lay_out(runs)),
    "csv": _as_csv,
    "json": _as_json,
    "markdown": lambda runs: as_markdown(lay_out(runs)),
    "latex": lambda runs: as_latex(lay_out(runs)),
}
