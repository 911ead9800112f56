"""Do the two samplers agree? Each runs to a bulk ESS of 4,000 under the default cap on draws.

    python benchmarks/samplers.py [binomial] [worms] [paper]

The first two are reference configs in ../shared. The third has cluster slopes under inverse-Wishart
priors. A gap is between the two posterior means of one row, in their Monte Carlo errors.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import study

import cedcli

CONFIGS = {
    "binomial": study.DATA.parent / "reference/binomial.yaml",
    "worms": study.DATA.parent / "reference/worms.yaml",
    "paper": Path(__file__).parents[1] / "configs/bednets_paper.yaml",
}


def fit(name: str, sampler: str) -> pd.DataFrame:
    overrides, started = {"mcmc.sampler": sampler, "mcmc.target_ess": 4000}, time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        run = cedcli.fit(CONFIGS[name], overrides=overrides, output=folder, quiet=True)
    seconds, draws = time.perf_counter() - started, run.record["sampling"]["draws"]
    print(f"{name}, {sampler}: {seconds:.0f} s, {draws:,} draws a chain, trusted: {run.trusted}")
    return pd.concat([run.effects, run.parameters], ignore_index=True).query("sd > 0")


if __name__ == "__main__":
    for name in sys.argv[1:] or CONFIGS:
        hmc, gibbs = fit(name, "hmc"), fit(name, "gibbs")
        gaps = (hmc["mean"] - gibbs["mean"]) / np.hypot(hmc["mcse"], gibbs["mcse"])
        ratios = gibbs["sd"] / hmc["sd"]
        print(
            f"{name}: {len(gaps)} rows; largest gap {gaps.abs().max():.1f}, root mean square "
            f"{np.sqrt((gaps**2).mean()):.2f}; SD ratios {ratios.min():.2f} to {ratios.max():.2f}",
            flush=True,
        )
