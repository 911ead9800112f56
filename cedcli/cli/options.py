"""Arguments and options that several commands take."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from cedcli.errors import InputError

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted key. Repeatable."),
]
Output = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run folder. Default: results/<config name>.")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Processes. Default: the CPUs allotted.")
]
Shard = Annotated[
    str | None,
    typer.Option(metavar="K/N", help="Run only part K of N. The command without it gathers them."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the folder's run, once this one has finished.")
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]
Replicates = Annotated[int, typer.Option(metavar="N", help="Simulated trials of each size.")]
Clusters = Annotated[
    str | None, typer.Option(metavar="N,N,...", help="Numbers of clusters, for a power curve.")
]
People = Annotated[
    str | None, typer.Option(metavar="N,N,...", help="The same, for a trial without clusters.")
]
Ranks = Annotated[
    bool, typer.Option("--ranks", help="Draw the truths from the priors, and test their ranks.")
]
CalibrationOutput = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: results/<config name>_calibration.")
]


def given(
    output: Path | None,
    assignments: list[str] | None,
    workers: int | None,
    overwrite: bool,
    quiet: bool,
) -> dict[str, Any]:
    """As the Python API takes them."""
    from cedcli.config.load import parse_overrides

    found = {"output": output, "overrides": parse_overrides(assignments or [])}
    return found | {"workers": workers, "overwrite": overwrite, "quiet": quiet}


def study(replicates: int, clusters: str | None, people: str | None, ranks: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"replicates": replicates, "ranks": ranks}
    for name, text in (("clusters", clusters), ("people", people)):
        sizes = (text or "").replace(",", " ").split()
        if not all(re.fullmatch(r"[1-9]\d{0,8}", each) for each in sizes):
            raise InputError(f"--{name} {text}: write whole numbers, as in --{name} 20,40,80.")
        found[name] = [int(each) for each in sizes]
    return found
