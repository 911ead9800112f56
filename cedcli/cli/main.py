"""The commands and their options."""

import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import cedcli
from cedcli.cli.exits import UNTRUSTED, plain_failures

if TYPE_CHECKING:
    from cedcli.runs.folder import Run

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so the user's data
    context_settings={"help_option_names": ["-h", "--help"]},
)

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted key. Repeatable."),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ced {cedcli.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Bayesian principal stratification, for trials in which people do not all take what they
    are offered."""
    # A label that the terminal cannot show must not cost the user their table.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _show(runs: "list[Run]", format: str) -> None:
    print(cedcli.summarize(*runs, format=format))
    if not all(run.trusted for run in runs):
        raise typer.Exit(UNTRUSTED)


@app.command()
def check(
    config: ConfigPath,
    assignments: Assignments = None,
    format: Annotated[str, typer.Option(metavar="NAME", help="table, csv or json.")] = "table",
) -> None:
    """Show what was read, and what randomization alone says. Nothing is sampled or written.

    \b
    Example: ced check configs/hk_masks.yaml
    """
    with plain_failures():
        from cedcli.config.load import parse_overrides

        found = cedcli.check(config, overrides=parse_overrides(assignments or []))
        for problem in found.problems:
            warnings.warn(problem, stacklevel=1)
        print(cedcli.summarize(found, format=format))
        if found.refusal:
            raise cedcli.InputError(found.refusal)
        if found.problems:
            raise typer.Exit(UNTRUSTED)


@app.command()
def fit(
    config: ConfigPath,
    output: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. Default: results/<config name>."),
    ] = None,
    assignments: Assignments = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Processes. Default: the CPUs allotted."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a different run in the folder.")
    ] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Fit a trial, write its run folder and print the main table.

    \b
    Example: ced fit configs/hk_masks.yaml --set mcmc.target_ess=4000
    """
    with plain_failures():
        from cedcli.config.load import parse_overrides

        run = cedcli.fit(
            config,
            output=output,
            overrides=parse_overrides(assignments or []),
            workers=workers,
            overwrite=overwrite,
            quiet=quiet,
        )
        _show([run], "table")


@app.command()
def summarize(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[RUN]...",
            help="Run folders or their configs. Default: the newest run under results/.",
        ),
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="table, csv, json, markdown or latex.")
    ] = "table",
) -> None:
    """Print a finished run's tables, or several runs side by side.

    \b
    Example: ced summarize results/hk_masks --format latex
    """
    with plain_failures():
        _show([cedcli.load_run(run) for run in runs] if runs else [cedcli.load_run()], format)
