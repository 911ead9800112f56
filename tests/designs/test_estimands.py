import h5netcdf
import numpy as np
import pytest

from tests.helpers import config_for, effect, simulate

EVERYTHING = {"assumptions.homogeneity": ["4b", "5b"], "estimands.population": ["super", "finite"]}


def draws_of(run):
    with h5netcdf.File(run.folder / "draws.nc", decode_vlen_strings=True) as file:
        group = file["posterior"]
        return dict(zip(group["effect"][:], np.moveaxis(group["effects"][:], 2, 0), strict=True))


@pytest.mark.parametrize("family", ["bernoulli", "flexible"])
def test_the_parts_add_up_in_every_draw(family, quick_fit):
    draws = draws_of(quick_fit(config_for(family), simulate(family, gaps=True), EVERYTHING))
    strata = "never_taker", "complier", "always_taker"
    for population in ("super", "finite"):

        def get(estimand, *key, population=population):
            return draws[f"{estimand}[{', '.join((*key, population))}]"]

        np.testing.assert_allclose(sum(get("share", each) for each in strata), 1)
        parts = sum(get("share", each) * get("PCE", each) for each in strata)
        np.testing.assert_allclose(parts, get("ITT", "all"), atol=1e-12)
        for net, mediated in (("NEE0", "iTME1"), ("NEE1", "iTME0")):
            for assumption in ("4b", "5b"):
                for stratum, whole in (("complier", "PCE"), ("all", "ITT")):
                    parts = get(net, stratum, assumption), get(mediated, stratum, assumption)
                    assert min(part.std() for part in parts) > 0
                    np.testing.assert_allclose(sum(parts), get(whole, stratum), atol=1e-12)


@pytest.mark.parametrize("family", ["weibull", "flexible"])
def test_exclusion_gives_exact_zeros_with_blank_diagnostics(family, quick_fit):
    overrides = {"assumptions.exclusion": ["never_taker"], "estimands.outcome_correlation": 0}
    run = quick_fit(config_for(family), simulate(family, gaps=True), EVERYTHING | overrides)
    draws = draws_of(run)
    for population in ("super", "finite"):
        assert not draws[f"PCE[never_taker, {population}]"].any()
        assert not draws[f"NEE0[complier, 5b, {population}]"].any()
        assert draws[f"PCE[always_taker, {population}]"].any()
        row = effect(run, "PCE", "never_taker", population=population)
        assert (row[["mean", "sd", "lower", "upper"]] == 0).all()
        assert row[["mcse", "ess_bulk", "ess_tail", "rhat"]].isna().all()


@pytest.mark.parametrize("family", ["gaussian", "flexible"])
def test_an_outcome_times_1000_gives_effects_times_1000(family, quick_fit):
    frame = simulate(family, gaps=True)
    small, large = (
        quick_fit(config_for(family), each, EVERYTHING, output=name).effects
        for name, each in (("small", frame), ("large", frame.assign(y=1000 * frame["y"])))
    )
    factor = np.where(small["estimand"] == "share", 1, 1000)
    for column in ("mean", "sd", "lower", "upper"):
        np.testing.assert_allclose(large[column], factor * small[column], rtol=1e-4)


def test_rows_without_their_donor_do_not_exist(quick_fit):
    frame = simulate().assign(d=lambda frame: frame["d"] * frame["z"])
    run = quick_fit(config_for(), frame, EVERYTHING)
    assert set(run.effects["stratum"]) == {"never_taker", "complier", "all"}
    assert {"NEE0", "iTME1"} <= set(run.effects["estimand"])
    assert not {"NEE1", "iTME0"} & set(run.effects["estimand"])


def test_draws_with_an_empty_stratum_leave_only_its_own_rows(quick_fit):
    frame = simulate(people=60).assign(d=lambda frame: frame["d"] * frame["z"])
    strata = {"assumptions.strata": ["never_taker", "complier", "always_taker"]}
    run = quick_fit(config_for(), frame, EVERYTHING | strata)
    draws, label = draws_of(run), "PCE[always_taker, finite]"
    empty = draws["share[always_taker, finite]"] == 0
    assert 0 < empty.sum() == run.record["undefined_draws"][label] < empty.size
    assert np.isfinite(draws["ITT[all, finite]"]).all()
    row = effect(run, "PCE", "always_taker", population="finite")
    assert row["mean"] == pytest.approx(draws[label][~empty].mean())
