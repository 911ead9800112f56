"""`ced submit`: a command as a Slurm job array."""

import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cedcli.cli import options
from cedcli.cli.exits import plain_failures
from cedcli.errors import InputError
from cedcli.jobs.allotment import gigabytes
from cedcli.jobs.slurm import Submission

if TYPE_CHECKING:
    from cedcli.jobs.sharing import Shardable

USUAL_MEMORY = 2**30  # few sites give a job less


MOST_SHARDS = 20  # by default, for tasks that take seconds

app = typer.Typer(
    help="Run a command on Slurm, as a job array and a job that gathers it.\n\n"
    "\b\nExample: ced submit fit trial.yaml --dry-run",
    no_args_is_help=True,
    rich_markup_mode=None,
)

SbatchOptions = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SBATCH_OPTION", help="For both jobs, after --, as in -- --time=2:00:00"
    ),
]
Shards = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Jobs in the array. Default: one a task, or 20 to calibrate."
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the scripts; write and send nothing.")
]


def _send(submission: Submission, *, dry_run: bool) -> None:
    scripts = submission.scripts
    if dry_run:
        for path, text in scripts.items():
            print(f"==> {path} <==\n{text}")
        array, gather = (shlex.quote(str(path)) for path in scripts)
        print(f"==> to submit <==\narray=$(sbatch --parsable {array})")
        print(f'sbatch --dependency="afterok:${{array%;*}}" {gather}')
    else:
        array, gather = submission.send()
        print(f"Submitted job {array}, an array of {submission.shards}; job {gather} gathers it.")
        print(f"The scripts and logs are in {next(iter(scripts)).parent}")


def _submit(
    plan: Shardable,
    context: typer.Context,
    tasks: str,
    most_shards: int | None = None,
    own: tuple[str, ...] = (),
) -> None:
    """`tasks` says what they are. `own` are the arguments that only this command takes."""
    from cedcli.reporting.progress import show_progress

    given, shards = context.params, context.params["shards"]
    with show_progress(quiet=False) as progress:
        if plan.up_to_date(progress):
            return
    if not plan.tasks:
        raise InputError("This takes no refit, so run it here, without submit.")
    if shards and shards > plan.tasks:
        raise InputError(
            f"--shards {shards}: there are only {plan.tasks} {tasks} to share out. Ask for fewer."
        )
    config = Path(given["config"])
    arguments = [str(context.info_name), str(config.absolute()), *own]
    arguments += [f"--output={plan.folder.absolute()}"]
    arguments += [f"--set={each}" for each in given["assignments"] or []]
    arguments += [f"--workers={given['workers']}"] * bool(given["workers"])
    arguments += [f"--{flag}" for flag in ("overwrite", "quiet") if given[flag]]
    shards = shards or min(plan.tasks, most_shards or plan.tasks)
    for_slurm = given["sbatch_options"] or []
    submission = Submission(config.stem, plan.folder, arguments, plan.tasks, shards, for_slurm)
    _send(submission, dry_run=given["dry_run"])
    needed = 2 * plan.memory(range(plan.tasks), 1)
    if needed > USUAL_MEMORY and not any(each.startswith("--mem") for each in for_slurm):
        advice = f"Each job may need {gigabytes(needed)} of memory. Ask for it with --mem."
        warnings.warn(advice, stacklevel=1)


def _fit_or_sensitivity(
    context: typer.Context,
    config: options.ConfigPath,
    sbatch_options: SbatchOptions = None,
    output: options.Output = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    shards: Shards = None,
    dry_run: DryRun = False,
) -> None:
    with plain_failures():
        from cedcli.api import plan_fit, plan_sensitivity
        from cedcli.config.load import parse_overrides

        fit = plan_fit(config, None, parse_overrides(assignments or []), output, overwrite)
        if context.info_name == "fit":
            _submit(fit, context, "groups of chains")
        else:
            _submit(plan_sensitivity(fit, None), context, "refits")


def _calibrate(
    context: typer.Context,
    config: options.ConfigPath,
    sbatch_options: SbatchOptions = None,
    replicates: options.Replicates = 200,
    clusters: options.Clusters = None,
    people: options.People = None,
    ranks: options.Ranks = False,
    output: options.CalibrationOutput = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    shards: Shards = None,
    dry_run: DryRun = False,
) -> None:
    with plain_failures():
        from cedcli.api import plan_calibration
        from cedcli.config.load import parse_overrides

        study = options.study(replicates, clusters, people, ranks)
        overrides = parse_overrides(assignments or [])
        plan = plan_calibration(config, None, overrides, output, overwrite, **study)
        own = {"replicates": replicates, "clusters": clusters, "people": people}
        words = (*(f"--{k}={v}" for k, v in own.items() if v), *["--ranks"] * ranks)
        _submit(plan, context, "trials", MOST_SHARDS, words)


for name, function, summary in (
    ("fit", _fit_or_sensitivity, "Check the config and the data here, then fit on Slurm."),
    ("sensitivity", _fit_or_sensitivity, "Run a finished fit's sensitivity analyses on Slurm."),
    ("calibrate", _calibrate, "Simulate and fit many trials on Slurm."),
):
    app.command(
        name,
        help=f"{summary}\n\n\b\nExample: ced submit {name} trial.yaml -- --time=2:00:00 --mem=4G",
        context_settings={"ignore_unknown_options": True},  # they are for sbatch
    )(function)
