"""The race's model in CmdStan, which the variable CMDSTAN must point to."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import cmdstanpy
import pandas as pd

from peers.common import NAMES, Result, groups, reported

FASTEST = {"STAN_NO_RANGE_CHECKS": True, "STAN_CPP_OPTIMS": True, "CXXFLAGS_OPTIM": "-march=native"}


def run(trial: pd.DataFrame, chains: int, draws: int) -> Result:
    data = {"clusters": trial["village"].nunique()}
    for (arm, uptake), group in groups(trial):
        own = group._replace(cluster=group.cluster + 1)._asdict() | {"n": len(group.x)}
        data |= {f"{name}{arm}{uptake}": values for name, values in own.items()}
        data["covariates"] = group.x.shape[1]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        model = cmdstanpy.CmdStanModel(
            stan_file=shutil.copy(Path(__file__).with_name("race.stan"), folder),
            stanc_options={"O1": True},
            cpp_options=FASTEST,
        )
        before, compiled = os.times(), time.perf_counter()
        lengths = {
            "chains": chains,
            "parallel_chains": 1,
            "iter_warmup": draws,
            "iter_sampling": draws,
        }
        fit = model.sample(data, seed=1, inits=0.5, show_progress=False, **lengths)
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        variables = {name: fit.stan_variable(name) for name in NAMES}
    by_chain = {k: v.reshape(chains, draws, *v.shape[1:]) for k, v in variables.items()}
    return Result(reported(by_chain, trial), seconds, compiled - started, int(sum(fit.divergences)))
