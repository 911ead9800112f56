import numpy as np
import pandas as pd
import pytest

import cedcli
from cedcli.runs.assessment import Assessment
from cedcli.runs.job import Job
from cedcli.runs.plan import Plan
from tests.helpers import config_for, simulate

CONFIG, FRAME = config_for(clustered=False, covariates=()), simulate(people=2000)


def fit(**mcmc):
    overrides = {f"mcmc.{key}": value for key, value in mcmc.items()}
    overrides["assumptions.exclusion"] = "never_taker"
    return cedcli.fit(CONFIG, FRAME, overrides=overrides, workers=1, quiet=True)


def test_it_runs_on_until_every_varying_row_meets_the_target():
    run = fit(target_ess=2000, chains=8)
    table = pd.concat([run.effects, run.parameters])
    varying = table[table["sd"] > 0]
    assert run.trusted and len(varying) == len(table) - 1
    assert (varying["ess_bulk"] >= 2000).all() and (varying["rhat"] < 1.01).all()


def test_at_the_cap_it_says_what_to_do():
    with pytest.warns(cedcli.UntrustedRunWarning, match="Raise mcmc.max_draws from 60"):
        run = fit(target_ess=50_000, max_draws=60)
    assert not run.trusted and run.record["sampling"]["draws"] == 60


def test_divergences_lead_to_adapting_again_and_their_draws_are_dropped(monkeypatch):
    run_task = Job.run

    def diverging_at_first(job, order):
        result = run_task(job, order)
        if result.batch and order.step.attempt == 0:
            result.batch.statistics["diverging"][:, ::10] = True
        return result

    monkeypatch.setattr(Job, "run", diverging_at_first)
    run = fit()
    assert run.trusted and run.record["sampling"]["warmup"] == 100 + 200


@pytest.mark.parametrize(
    ("shift", "rate", "problem"), [(0, 0.001, None), (1, 0, "not converged"), (0, 0.02, "diverged")]
)
def test_verdict(shift, rate, problem):
    generator = np.random.default_rng(0)
    draws = generator.normal(size=(4, 1000, 1))
    draws[0] += shift
    assessment = Assessment(
        draws, generator.random((4, 1000)) < rate, Plan((2, 2), 150, 1000, 1000, 1000, False)
    )
    verdict = assessment.summary(["x"], "hmc")
    assert verdict["converged"] == (problem is None)
    assert all(problem in each for each in verdict["problems"])
