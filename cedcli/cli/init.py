"""`ced init`: a first config."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cedcli.cli import options
from cedcli.cli.exits import plain_failures
from cedcli.errors import InputError
from cedcli.text import printable

if TYPE_CHECKING:
    from cedcli.starting.roles import Roles


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


def _value(help: str) -> Any:
    return typer.Option(metavar="VALUE", help=help)


def _ask(question: str, optional: bool, check: Callable[[str], object]) -> str:
    question = "\n".join(map(printable, question.split("\n")))
    while True:
        answer = typer.prompt(question, "none" if optional else None, prompt_suffix=" ", err=True)
        if optional and answer.strip().lower() == "none":
            return ""
        try:
            check(answer.strip())
        except InputError as error:
            print(*map(printable, str(error).split("\n")), sep="\n", file=sys.stderr)
            question = question.split("\n")[-1]
        else:
            return answer.strip()


def _drafted(roles: Roles, config: Path) -> bytes:
    """Only a config that reads its data is written."""
    from cedcli.config.load import load_settings, overridden
    from cedcli.designs.choice import read_study
    from cedcli.starting.draft import draft

    data = roles.data_section()
    tree: dict[str, Any] = {"design": "sequential"} if "stages" in data else {}
    tree = overridden(tree | {"data": {"path": str(roles.path), **data}}, roles.settings)
    try:
        study = read_study(load_settings(tree), None)
        study.require_fittable()
    except InputError as error:
        raise InputError(f"{error}\nHere, give any such setting as --set data.KEY=VALUE.") from None
    # Both resolved, since .. does not lead back out of a linked folder.
    beside = os.path.relpath(roles.path.parent.resolve(), config.parent.resolve())
    tree["data"]["path"] = (
        roles.path if roles.path.is_absolute() else Path(beside, roles.path.name)
    ).as_posix()
    return draft(tree, study.describe(), config.name).encode()


def init(
    data: Annotated[
        Path | None,
        typer.Argument(metavar="DATA", help="A CSV, Excel, Stata, SPSS or SAS file."),
    ] = None,
    assignment: Annotated[list[str] | None, _column("The arm. Once for each stage.")] = None,
    uptake: Annotated[list[str] | None, _column("Who took up. Once for each stage.")] = None,
    outcome: Annotated[str | None, _column("The outcome.")] = None,
    cluster: Annotated[str | None, _column("What was randomized, unless people were.")] = None,
    covariates: Annotated[list[str] | None, _column("Baseline ones, with commas between.")] = None,
    trials: Annotated[str | None, _column("What the outcome counts cases out of.")] = None,
    block: Annotated[str | None, _column("The sites within which it was randomized.")] = None,
    frequency: Annotated[str | None, _column("The people that each row stands for.")] = None,
    intermediates: Annotated[
        list[str] | None, _column("Those after a stage, once a stage.")
    ] = None,
    treated: Annotated[str | None, _value("The encouraged arm, unless it is plain.")] = None,
    control: Annotated[str | None, _value("The control arm, if there are over two.")] = None,
    took_up: Annotated[str | None, _value("The uptake that means yes, likewise.")] = None,
    counted: Annotated[str | None, _value("Of two outcomes, the one that counts as 1.")] = None,
    assignments: options.Assignments = None,
    example: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Copy a sample trial instead, such as hk_masks."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The config. Default: <data name>.yaml.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Write a config for a data file. On a terminal, it asks for what you leave out.

    \b
    Example: ced init trial.csv --assignment arm --uptake took --outcome ill --cluster village
    """
    with plain_failures():
        from cedcli.jobs.files import write_new
        from cedcli.starting.examples import example_files, example_names

        single = {"outcome": outcome, "cluster": cluster, "trials": trials, "block": block}
        columns = {
            role: [name] if name else []
            for role, name in (single | {"frequency": frequency}).items()
        }
        columns |= {"assignment": assignment or [], "uptake": uptake or []}
        ones = {"assignment": treated, "uptake": took_up, "outcome": counted}
        if data is None or example:
            others = data, covariates, intermediates, control, assignments
            if not example or any([*others, *columns.values(), *ones.values()]):
                raise InputError(
                    "Give either a data file and its columns, or --example with one of: "
                    f"{', '.join(example_names())}."
                )
            files = example_files(example, output)
        else:
            from cedcli.config.load import parse_overrides
            from cedcli.starting.roles import Roles, names_in

            config = output or Path(f"{Path(data.name.removesuffix('.gz')).stem}.yaml")
            if config.suffix not in (".yaml", ".yml"):
                raise InputError(f"--output {config}: name the config, ending in .yaml.")
            columns["covariates"] = names_in(covariates or [])
            settings, ask = parse_overrides(assignments or []), _ask if sys.stdin.isatty() else None
            roles = Roles(data, columns, ones, control, intermediates or [], settings, ask)
            files = {config: _drafted(roles, config)}
        write_new(files, overwrite=overwrite)
        name = shlex.quote(str(next(iter(files))))
        print(f"Wrote {', '.join(map(str, files))}. Next:\n  ced check {name}\n  ced fit {name}")
