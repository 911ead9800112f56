"""The commands and their options."""

import atexit
import gc
import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import cedcli
from cedcli.cli import init, options, planning, submit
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
    # Nearly all that a command makes lives to its end, so looking for cycles in it only costs time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A label that the terminal cannot show must not cost the user their table.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


app.command()(init.init)


def _show(runs: list[Run], text: object) -> None:
    print(text)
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
        given = options.given(output, assignments, workers, overwrite, quiet)
        if shard is None:
            _show([run := cedcli.fit(config, **given)], cedcli.summarize(run))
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
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="effects, design, parameters, baseline or sensitivity. Default: the first two.",
        ),
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="P", help="The probability in each interval, as in 0.9.")
    ] = None,
) -> None:
    """Print a finished run's tables, or several runs side by side.

    \b
    Example: ced summarize results/hk_masks --format latex
    """
    with plain_failures():
        loaded = [cedcli.load_run(run) for run in runs] if runs else [cedcli.load_run()]
        _show(loaded, cedcli.summarize(*loaded, format=format, table=table, interval=interval))


@app.command()
def sensitivity(
    config: ConfigPath,
    output: options.Output = None,
    assignments: Assignments = None,
    workers: options.Workers = None,
    shard: options.Shard = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Say how far each untestable assumption must fail to change the conclusion.

    It fits first if need be, and writes sensitivity.csv into the run folder.

    \b
    Example: ced sensitivity configs/bednets_simulated.yaml
    """
    with plain_failures():
        from cedcli.reporting.terminal import sensitivity_as_text

        given = options.given(output, assignments, workers, overwrite, quiet)
        run = cedcli.sensitivity(config, shard=shard, **given)
        if shard is None and run.sensitivity:
            _show([run], sensitivity_as_text(run.sensitivity.record["analyses"]))
            if any(run.sensitivity.table["problem"]):
                warnings.warn("Some refits gave no result: see NO RESULT above.", stacklevel=1)
                raise typer.Exit(UNTRUSTED)


@app.command()
def report(
    run: Annotated[
        Path | None,
        typer.Argument(
            metavar="[RUN]", help="A run folder or its config. Default: the newest run."
        ),
    ] = None,
    figures: Annotated[
        str, typer.Option(metavar="KIND", help="How to save the figures: svg or pdf.")
    ] = "svg",
) -> None:
    """Write report.html, one file to send to a co-author, into the run folder.

    \b
    Example: ced report results/hk_masks --figures pdf
    """
    with plain_failures():
        _show([loaded := cedcli.load_run(run)], cedcli.report(loaded, figures=figures))


app.command()(planning.simulate)
app.command()(planning.calibrate)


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
