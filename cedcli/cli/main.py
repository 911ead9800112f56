"""The commands and their options."""

import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import cedcli
from cedcli.cli import init, options, submit
from cedcli.cli.exits import UNTRUSTED, plain_failures
from cedcli.cli.options import Assignments, ConfigPath
from cedcli.jobs.allotment import one_blas_thread

if TYPE_CHECKING:
    from cedcli.runs.folder import Run

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so the user's data
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.add_typer(submit.app, name="submit")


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
    are offered.

    \b
    Example: ced init --example hk_masks && ced fit hk_masks.yaml
    """
    one_blas_thread()
    # A label that the terminal cannot show must not cost the user their table.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


app.command()(init.init)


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
    output: options.Output = None,
    assignments: Assignments = None,
    workers: options.Workers = None,
    shard: options.Shard = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit a trial, write its run folder and print the main table.

    Repeat the command to resume a fit that was stopped, or to extend a finished one.

    \b
    Example: ced fit configs/hk_masks.yaml --set mcmc.target_ess=4000
    """
    with plain_failures():
        from cedcli.config.load import parse_overrides

        given: dict[str, Any] = {"output": output, "overrides": parse_overrides(assignments or [])}
        given |= {"workers": workers, "overwrite": overwrite, "quiet": quiet}
        if shard is None:
            _show([cedcli.fit(config, **given)], "table")
        else:
            cedcli.fit_shard(config, shard=shard, **given)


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


@app.command()
def schema(
    format: Annotated[str, typer.Option(metavar="NAME", help="json or markdown.")] = "json",
) -> None:
    """Print the config's JSON Schema, for an editor, or a table of its keys.

    \b
    Example: ced schema > ced.schema.json
    """
    with plain_failures():
        from cedcli.config.reference import describe_config

        print(describe_config(format))
