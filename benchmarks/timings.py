"""Time every family, design, option and command, through the command line and through Python.

    python benchmarks/timings.py [CASE ...] [--people 500 5000]

Trials come from `ced simulate`, with three strata, four covariates, 20 people a cluster and no
exclusion. Times are wall-clock seconds with default settings; Python's leave out imports.
Memory is the peak of the command's largest process.
"""

import argparse
import tempfile
from pathlib import Path

import real_trials
import yaml
from measure import command, process

import cedcli

ROOT = Path(__file__).parents[1]
CHANCES = {"never_taker": [0.4, 0.35], "complier": [0.45, 0.25], "always_taker": [0.2, 0.18]}
AMOUNTS = {"never_taker": [2, 2.2], "complier": [2.4, 3.5], "always_taker": [3, 3.1]}
IN_PYTHON = """
import sys, time, warnings, cedcli.api, cedcli.runs.fitting
warnings.simplefilter("ignore")
config, run = sys.argv[1:]
started = time.perf_counter()
cedcli.{}
print(time.perf_counter() - started)
"""
CALLS = {
    "fit": "fit(config, output=run, quiet=True)",
    "check": "summarize(cedcli.check(config))",
    "summarize": "summarize(run)",
    "sensitivity": "sensitivity(config, output=run, quiet=True)",
    "report": "report(run)",
}


def family(name: str, means: dict = AMOUNTS, **more: object) -> dict:
    truth = {"simulation.outcome.family": name, "simulation.outcome.means": means}
    return truth | {"model.family": name} | more


SKEWED = family("lognormal") | {"model.family": None}
SURVIVAL = {"data.event": "died", "estimands.horizon": 2}
CASES = {
    "default": SKEWED,  # which is flexible
    "finite population": SKEWED | {"estimands.population": "finite"},
    "subgroups": SKEWED | {"estimands.subgroups": ["woman", {"x1": [-0.5, 0.5]}]},
    "50 covariates": SKEWED | {"data.covariates": ["woman", *(f"x{at}" for at in range(1, 50))]},
    "sequential": {},
    "bernoulli": family("bernoulli", CHANCES),
    **{
        name: family(name, CHANCES, **{"data.trials": "n"})
        for name in ("binomial", "beta_binomial")
    },
    **{name: family(name) for name in ("gaussian", "poisson", "negative_binomial", "gamma")},
    **{name: family(name) for name in ("lognormal", "ordinal")},
    **{name: family(name, CHANCES, **SURVIVAL) for name in ("weibull", "lognormal_survival")},
}
REAL = ("oregon", "kansas_city")


def write_trial(name: str, people: int, folder: Path) -> Path:
    if name in REAL:
        (folder / "real.yaml").write_text(yaml.safe_dump(real_trials.config_of(name)))
        return folder / "real.yaml"
    config = {
        "data": {"cluster": "site", "assignment": "z", "uptake": "d", "outcome": "y"}
        | {"covariates": ["woman", "x1", "x2", "x3"]},
        "assumptions": {"homogeneity": ["4b", "5b"]},
        "simulation": {
            "clusters": people // 20,
            "cluster_size": [10, 30],
            "shares": {"never_taker": 0.3, "complier": 0.5, "always_taker": 0.2},
            "covariates": {"woman": {"share": 0.5}},
            "uptake": {"icc": 0.05, "slopes": {"x1": 0.3, "woman": 0.3}},
            "outcome": {"icc": 0.05, "slopes": {"x1": 0.2, "x2": 0.3}},
        },
    }
    overrides = CASES[name]
    if name == "sequential":
        config, overrides = ROOT / "configs/therapy_simulated.yaml", {"simulation.people": people}
    cedcli.simulate(config, overrides=overrides, output=folder)
    return folder / "simulated.yaml"


def time_step(step: str, config: Path) -> str:
    """The two ways in have a run folder each."""
    run, in_python = config.parent / "command", config.parent / "python"
    words = {"check": [config], "summarize": [run], "report": [run]}
    cost = command(step, *words.get(step, [config, "--output", run, "--quiet"]))
    seconds = float(process("-c", IN_PYTHON.format(CALLS[step]), config, in_python).output)
    return f"{cost.wall:8.1f} {seconds:7.1f} {cost.megabytes:6.0f} {cost.status:4}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, *REAL])
    parser.add_argument("--people", type=int, nargs="+", default=[500, 5000])
    given = parser.parse_args()
    print(f"{'':40} command  Python     MB exit")
    for name in given.cases:
        for people in [0] if name in REAL else given.people:
            with tempfile.TemporaryDirectory() as scratch:
                config = write_trial(name, people, Path(scratch))
                for step in CALLS if name == "default" else ["fit"]:
                    print(
                        f"{name:20}{people or '':>7} {step:12}{time_step(step, config)}", flush=True
                    )
