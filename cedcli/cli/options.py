"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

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
