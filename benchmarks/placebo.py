"""Placebo splits of real trials, whose true complier effect is known.

A random half of a trial's encouraged arm is called the control arm and has its uptake hidden. To
those who take up in the other half, nothing or 0.2 SD is added.

    python benchmarks/placebo.py main       # default settings
    python benchmarks/placebo.py gaussian   # the same splits; trust_shape, short chains
    python benchmarks/placebo.py others     # default settings, other outcomes
"""

import zlib
from itertools import product

import numpy as np
import pandas as pd
import study
from scipy.special import stdtrit

COVARIATES = {
    "jtpa_men": ["highschool", "black", "hispanic", "married", "part_time"],
    "jobs2": ["depress1", "econ_hard", "sex", "age", "nonwhite"],
    "spandana": ["old_biz", "area_pop_base", "area_exp_pc_mean_base"],
    "microcredit_mexico": ["existing_business", "urban"],
    "oregon": ["female", "depression_pre", "diabetes_pre"],
}
MAIN = [("jtpa_men", "y"), ("jobs2", "y"), ("spandana", "y")]
OTHERS = [
    ("jobs2", "y_depression"),
    ("jobs2", "y_employed"),
    ("spandana", "y_assets"),
    ("spandana", "y_n_biz"),
    ("spandana", "y_any_biz"),
    ("microcredit_mexico", "y_revenue"),
    ("oregon", "y"),
]
SETTINGS = ["planted", "covariates", "exclusion"]
PLANTED = 0.2


def split(case: study.Case) -> tuple[pd.DataFrame, float]:
    frame = pd.read_csv(study.DATA / f"{case['trial']}.csv").query("z == 1").dropna(subset="d")
    key = [case[name] for name in ("trial", "outcome", *SETTINGS, "repeat")]
    generator = np.random.default_rng(zlib.crc32(str(key).encode()))
    unit = pd.factorize(frame["cluster"])[0] if case["by_cluster"] else np.arange(len(frame))
    arm = (generator.permutation(unit.max() + 1) % 2)[unit]
    outcome, uptake = frame[case["outcome"]], frame["d"] * arm
    # A binary outcome has no room for a constant effect.
    truth = PLANTED * outcome.std() * (case["planted"] and outcome.nunique() > 2)
    return frame.assign(z=arm, d=uptake, y=outcome + truth * uptake), truth


def analyse(case: study.Case) -> study.Case:
    frame, truth = split(case)
    data = {"assignment": "z", "uptake": "d", "outcome": "y"}
    data |= {"covariates": COVARIATES[case["trial"]]} if case["covariates"] else {}
    data |= {"cluster": "cluster"} if case["by_cluster"] else {}
    config = {"data": data, "assumptions": {"exclusion": ["never_taker"] * case["exclusion"]}}
    gaussian = {"model.family": "gaussian", "model.trust_shape": True, **study.SHORT}
    run, seconds = study.fit(config, frame, gaussian if case["gaussian"] else {})
    effect = {"estimand": "PCE", "stratum": "complier"}
    model = study.row_of(run.effects, **effect)
    design = study.row_of(run.design, **effect, method="wald" if case["exclusion"] else "bounds")
    width = design["upper"] - design["lower"]
    if case["exclusion"]:  # the usual interval, which is narrower than the Anderson-Rubin set
        width = 2 * stdtrit(design["df"], 0.975) * design["se"]
    return {
        "covered": bool(model["lower"] <= truth <= model["upper"]),
        "design_covered": bool(design["lower"] <= truth <= design["upper"]),
        "width": (model["upper"] - model["lower"]) / width,
        "shape_failed": not (run.record["verdict"]["shape"] or {"passed": True})["passed"],
        "trusted": run.trusted,
        "seconds": seconds,
    }


def cases(part: str, repeats: int) -> list[study.Case]:
    return [
        {"trial": trial, "outcome": outcome, "repeat": repeat, "gaussian": part == "gaussian"}
        | dict(zip(SETTINGS, setting, strict=True))
        | {"by_cluster": (trial, outcome) == ("spandana", "y") and repeat % 3 == 1}
        for repeat in range(repeats)
        for trial, outcome in (OTHERS if part == "others" else MAIN)
        for setting in product((False, True), repeat=len(SETTINGS))
    ]


def summary(results: pd.DataFrame) -> pd.Series:
    widths = results.groupby("exclusion")["width"].mean().round(2)
    return pd.Series(
        {
            "covered": study.coverage(results["covered"]),
            "design covered": results["design_covered"].sum(),
            "width/bounds": widths.get(False),
            "width/Wald": widths.get(True),
            "shape failed": results["shape_failed"].sum(),
            "trusted": results["trusted"].sum(),
            "seconds": round(results["seconds"].median(), 1),
        }
    )


if __name__ == "__main__":
    parser = study.options(__doc__, repeats=13)
    parser.add_argument("part", choices=["main", "gaussian", "others"])
    parser.add_argument("--exclusion", choices=["with", "without"], help="only those splits")
    given = parser.parse_args()
    wanted = {"with": [True], "without": [False]}.get(given.exclusion, [False, True])
    chosen = [each for each in cases(given.part, given.repeats) if each["exclusion"] in wanted]
    path = given.results / f"placebo_{given.part}.jsonl"
    results = study.run_all(analyse, chosen, path, given.workers)
    print(summary(results).to_string(), end="\n\n")
    for keys in (["trial", "outcome"], ["by_cluster"], SETTINGS):
        print(results.groupby(keys)[list(results)].apply(summary).to_string(), end="\n\n")
