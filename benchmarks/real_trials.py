"""Every single-stage real trial, with a config that names only its columns and covariates.

    python benchmarks/real_trials.py [TRIAL ...]

Each is fitted through the command, without exclusion and with it. Gaps are in design-based
standard errors: from the adjusted ITT, and from the Wald ratio.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
import study
import yaml
from measure import command

import cedcli

TRIALS = [
    *("hk_masks", "jobs2", "pstrata_sim_normal", "flu", "worms_kenya", "jtpa_men", "spandana"),
    *("kansas_city", "oregon", "microcredit_mexico", "beijing_dorms", "rsby_india"),
    "rsby_india/block",  # as its refusal advises
]
NOT_COVARIATES = r"^(?:[zdy]|[dy]_.*|true_.*|cluster|weight|treated_1999|n_on_list)$"


def config_of(trial: str) -> study.Case:
    name, _, role = trial.partition("/")
    path = study.DATA / f"{name}.csv"
    columns = pd.read_csv(path, nrows=0).columns
    data = {"path": str(path), "assignment": "z", "uptake": "d", "outcome": "y"}
    roles = {"cluster": "cluster", "block": "n_on_list"} if not role else {role: "cluster"}
    data |= {key: column for key, column in roles.items() if column in columns}
    return {"data": data | {"covariates": list(columns[~columns.str.match(NOT_COVARIATES)])}}


def describe(run: cedcli.Run) -> str:
    itt = run.record["verdict"]["itt"]
    text = f"{run.record['config']['model']['family']:10} ITT {itt['model']['mean']:9.3g} "
    text += f"gap {itt['errors_apart']:.1f} width {itt['relative_width']:.2f}"
    if run.record["config"]["assumptions"]["exclusion"]:
        model = study.row_of(run.effects, estimand="PCE", stratum="complier")
        wald = study.row_of(run.design, method="wald")
        text += f"  compliers {model['mean']:.3g} ({model['sd']:.3g})"
        text += f" Wald {wald['estimate']:.3g} ({wald['se']:.3g})"
        text += f" gap {abs(model['mean'] - wald['estimate']) / wald['se']:.1f}"
    return text


if __name__ == "__main__":
    warnings.simplefilter("ignore", cedcli.UntrustedRunWarning)
    with tempfile.TemporaryDirectory() as scratch:
        path, output = Path(scratch, "trial.yaml"), Path(scratch, "run")
        for trial in sys.argv[1:] or TRIALS:
            for exclusion in ([], ["never_taker", "always_taker"]):
                extra = {"assumptions": {"exclusion": exclusion}, "output": str(output)}
                path.write_text(yaml.safe_dump(config_of(trial) | extra))
                cost = command("fit", path, "--overwrite", "--quiet", allowed=(0, 2, 3))
                found = "" if cost.status == 2 else describe(cedcli.load_run(output))
                about = f"{trial:18} {'with' if exclusion else 'without':7}"
                spent = f"{cost.wall:5.1f} s {cost.megabytes:4.0f} MB"
                print(f"{about} {spent}, exit {cost.status} {found}", flush=True)
