"""The formats in which runs can be summarized."""

import json
from collections.abc import Callable, Sequence

import pandas as pd

from cedcli.reporting.document import lay_out, run_names
from cedcli.reporting.markup import as_latex, as_markdown
from cedcli.reporting.terminal import as_text
from cedcli.runs.folder import Run


def _as_csv(runs: Sequence[Run]) -> str:
    """effects.csv; for several runs, one under another, after a column that names the run."""
    table = runs[0].effects
    if len(runs) > 1:
        # A spreadsheet would take these for the start of a formula.
        names = ["'" * name.lstrip().startswith(tuple("=+-@")) + name for name in run_names(runs)]
        table = pd.concat([run.effects for run in runs], keys=names, names=["run", "row"])
        table = table.reset_index("run")
    return table.to_csv(index=False, lineterminator="\n").rstrip("\n")


def _as_json(runs: Sequence[Run]) -> str:
    def rows(table: pd.DataFrame) -> object:
        return table.astype(object).where(table.notna(), None).to_dict("records")

    content = [
        {
            "run": name,
            "verdict": run.record["verdict"],
            "effects": rows(run.effects),
            "parameters": rows(run.parameters),
        }
        for name, run in zip(run_names(runs), runs, strict=True)
    ]
    return json.dumps(content, indent=2)


FORMATS: dict[str, Callable[[Sequence[Run]], str]] = {
    "table": lambda runs: as_text(lay_out(runs)),
    "csv": _as_csv,
    "json": _as_json,
    "markdown": lambda runs: as_markdown(lay_out(runs)),
    "latex": lambda runs: as_latex(lay_out(runs)),
}
