import json
import shutil
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
import pytest

import cedcli
from cedcli.reporting.formats import FORMATS
from cedcli.runs import job
from cedcli.sampling import hmc
from tests.helpers import ROOT, config_for, effect, simulate

CONFIG, FRAME, FOLDER = config_for(), simulate(), Path("results/run")


def contents(folder=FOLDER):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*.*")}


def test_arviz_opens_the_draws_and_agrees_with_the_tables(quick_fit):
    run = quick_fit(CONFIG, FRAME)
    draws = arviz.from_netcdf(FOLDER / "draws.nc")
    for name, table in (("effects", run.effects), ("parameters", run.parameters)):
        variable = draws.posterior[name]
        assert variable.shape == (4, 30, len(table))
        np.testing.assert_allclose(variable.mean(("chain", "draw")), table["mean"])
        np.testing.assert_allclose(arviz.ess(draws, var_names=[name])[name], table["ess_bulk"])
    assert draws.posterior["effects"].sel(effect="ITT[all, super]").std() > 0
    assert draws.sample_stats["diverging"].dtype == bool
    assert draws.cluster_effects["effects"].shape == (4, 30, 6, 12)
    assert ",".join(pd.read_csv(FOLDER / "effects.csv")) == (
        "estimand,stratum,assumption,population,subgroup,"
        "mean,sd,lower,median,upper,p_positive,mcse,ess_bulk,ess_tail,rhat"
    )


def test_many_cluster_effects_are_thinned(quick_fit, monkeypatch):
    whole = arviz.from_netcdf(quick_fit(CONFIG, FRAME).folder / "draws.nc").cluster_effects
    monkeypatch.setattr(job, "MOST_CLUSTER_EFFECTS", 3000)
    run = quick_fit(CONFIG, FRAME, output="thin")
    thinned = arviz.from_netcdf(run.folder / "draws.nc").cluster_effects
    np.testing.assert_array_equal(thinned["draw"], range(0, 30, 4))
    np.testing.assert_array_equal(thinned["effects"], whole["effects"][:, ::4])


def test_draws_depend_on_the_seed_but_not_on_workers_or_estimands(quick_fit, monkeypatch):
    monkeypatch.setattr(hmc, "MOST_STEPS", 64)  # as in a worker that is spawned, not forked
    finite = {"estimands.population": "finite"}
    one, two = (quick_fit(CONFIG, FRAME, finite, workers=n, output=str(n)) for n in (1, 2))
    assert contents(one.folder)["effects.csv"] == contents(two.folder)["effects.csv"]
    assert one.parameters.equals(quick_fit(CONFIG, FRAME).parameters)
    assert not one.parameters.equals(
        quick_fit(CONFIG, FRAME, {"mcmc.seed": 2}, output="3").parameters
    )


def test_repeating_a_fit_does_nothing_and_a_moved_folder_opens(quick_fit):
    run = quick_fit(CONFIG, FRAME)
    written = (FOLDER / "run.json").stat().st_mtime_ns
    quick_fit(CONFIG, FRAME)
    assert (FOLDER / "run.json").stat().st_mtime_ns == written
    shutil.move(FOLDER, "elsewhere")
    with pytest.warns(cedcli.UntrustedRunWarning):
        assert cedcli.load_run("elsewhere").effects.equals(run.effects)


@pytest.mark.parametrize(
    ("frame", "overrides", "pattern"),
    [
        (FRAME, {"model.slopes": "shared"}, "model.slopes was by_cell and is now shared"),
        (FRAME, {"priors.strata.slopes": "normal(0, 2)"}, "priors.strata.slopes"),
        (FRAME, {"mcmc.draws": 10}, "30 draws a chain"),
        (FRAME[1:], {}, "data have changed"),
    ],
)
def test_a_different_run_needs_overwrite_which_spares_other_files(
    frame, overrides, pattern, quick_fit
):
    quick_fit(CONFIG, FRAME)
    (FOLDER / "notes.txt").write_text("mine")
    before = contents()
    with pytest.raises(cedcli.InputError, match=pattern):
        quick_fit(CONFIG, frame, overrides)
    assert contents() == before
    quick_fit(CONFIG, frame, overrides, overwrite=True)
    unchanged = {name for name in before if contents()[name] == before[name]}
    assert unchanged - {"design.csv"} == {"notes.txt"}  # that table rests on the data alone


@pytest.mark.parametrize("name", ["effects.csv", "design.csv", "run.json"])
def test_files_that_ced_did_not_write_are_never_replaced(name, quick_fit):
    FOLDER.mkdir(parents=True)
    (FOLDER / name).write_text('{"mine": 1}')
    with pytest.raises(cedcli.InputError, match=name):
        quick_fit(CONFIG, FRAME, overwrite=True)
    assert contents() == {name: b'{"mine": 1}'}


def test_a_folder_of_format_1_opens():
    """The fixture stands for folders that users already have, so it must never be regenerated."""
    run = cedcli.load_run(Path(__file__).parent / "format_1")
    assert run.record["format_version"] == 1 and run.trusted
    assert 1000 * effect(run, "PCE")["mean"] == pytest.approx(3.13, abs=0.2)
    for format in FORMATS:
        assert "iTME1" in cedcli.summarize(run, format=format)
    assert run.design.empty
    assert arviz.from_netcdf(run.folder / "draws.nc").posterior["parameters"].shape == (2, 700, 4)


def test_a_folder_of_format_2_opens_and_is_up_to_date():
    """This fixture must never be regenerated either."""
    shutil.copytree(Path(__file__).parent / "format_2", FOLDER)
    before = contents()
    overrides = {"mcmc.chains": 2, "mcmc.draws": 900, "assumptions.homogeneity": ["4b", "5b"]}
    run = cedcli.fit(ROOT / "configs/vitamin_a.yaml", overrides=overrides, output=FOLDER)
    assert contents() == before and run.record["format_version"] == 2 and run.trusted
    for format in FORMATS:
        assert "iTME1" in cedcli.summarize(run, format=format)
    assert "Wald ratio" in cedcli.summarize(run)


def test_a_folder_of_format_3_opens_and_is_extended_by_a_replay():
    """Nor must this one."""
    shutil.copytree(Path(__file__).parent / "format_3", FOLDER)
    before = cedcli.load_run(FOLDER)
    assert before.record["format_version"] == 3 and "PCE_ratio" in cedcli.summarize(before)
    overrides = {"mcmc.chains": 2, "mcmc.draws": 750, "estimands.ratios": True}
    with pytest.warns(UserWarning, match="replayed from its start"):
        run = cedcli.fit(ROOT / "configs/vitamin_a.yaml", overrides=overrides, output=FOLDER)
    new, old = effect(run, "PCE"), effect(before, "PCE")
    assert (
        run.record["sampling"]["draws"] == 750 and abs(new["mean"] - old["mean"]) < 5 * old["mcse"]
    )


def test_a_folder_of_format_4_opens_with_its_sensitivity_analyses():
    """Nor this."""
    shutil.copytree(Path(__file__).parent / "format_4", FOLDER)
    run = cedcli.load_run(FOLDER)
    assert run.record["format_version"] == 4 and run.trusted and run.record["aggregates"]
    assert "direct effect" in cedcli.summarize(run, table="sensitivity")
    assert 'id="tipping"' in cedcli.report(run).read_text()


@pytest.mark.parametrize(("format", "name"), [(1, "design.csv"), (3, "chains.npz")])
def test_a_file_that_a_format_did_not_have_is_the_users_own(format, name, quick_fit):
    shutil.copytree(Path(__file__).parent / f"format_{format}", FOLDER)
    (FOLDER / name).write_text("mine")
    with pytest.raises(cedcli.InputError, match=name):
        quick_fit(CONFIG, FRAME, overwrite=True)
    assert (FOLDER / name).read_text() == "mine"


def test_a_folder_from_a_newer_version_is_refused(quick_fit):
    record = quick_fit(CONFIG, FRAME).record
    (FOLDER / "run.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(cedcli.InputError, match="newer version"):
        cedcli.load_run(FOLDER)
