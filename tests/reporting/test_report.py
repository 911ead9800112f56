"""report.html, in a real browser; and the LaTeX, in a real TeX."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import staged
from scipy import stats

import cedcli
from cedcli.model.priors import Prior
from cedcli.runs.aggregates import _prior_scores
from tests.helpers import QUICK, config_for, effect, simulate

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")
HOSTILE = "<b>a_b</b> & 5% $x$ <img src=x onerror=alert(1)>"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture
def hostile_run(quick_fit):
    frame = simulate("flexible", gaps=True).rename(columns={"y": f"y {HOSTILE}", "age": HOSTILE})
    frame["male"] = frame["male"].map({0: "<$1_a$", 1: "&50%"})
    config = config_for("flexible", covariates=[HOSTILE])
    config["data"]["outcome"] = f"y {HOSTILE}"
    overrides = {"assumptions.homogeneity": "4b", "estimands.subgroups": "male"}
    overrides |= {
        "estimands.profiles": True,
        "sensitivity.analyses": ["homogeneity", "missing_outcome"],
    }
    return cedcli.sensitivity(
        config, frame, overrides=QUICK | overrides, output="a<b>_&%$", workers=1, quiet=True
    )


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_it_loads_with_no_request_and_no_error_and_text_stays_text(hostile_run):
    from playwright.sync_api import sync_playwright

    path, events = cedcli.report(hostile_run).absolute(), []
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet).new_page()
        for kind in ("request", "console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(getattr(event, "url", event)))
        page.goto(path.as_uri(), wait_until="networkidle")
        text, figures = page.inner_text("body"), page.locator("figure svg").count()
        assert not page.locator("b, img, script").count()
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert len(events) == 1 and events[0].endswith("report.html")
    assert f"y {HOSTILE}" in text and "not to be trusted" in text
    assert figures == len(list(path.parent.glob("figures/*.svg"))) == 9
    labels = "".join(ElementTree.parse(path.parent / "figures/subgroups.svg").getroot().itertext())
    assert "male=<$1_a$" in labels and "male=&50%" in labels


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_every_table_compiles_in_latex_and_text_stays_text(hostile_run):
    tables = (None, "parameters", "baseline", "sensitivity")
    parts = [cedcli.summarize(hostile_run, format="latex", table=table) for table in tables]
    parts.append(cedcli.summarize(hostile_run, hostile_run, format="latex"))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text("\n\n".join([preamble, *parts, r"\end{document}"]))
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, input=b""
    )
    assert result.returncode == 0 and b"Overfull \\vbox" not in result.stdout
    assert r"\toprule" in parts[0] and r"male=\textless{}\$1\_a\$" in parts[0]


def test_a_report_needs_only_the_folder_and_replaces_only_its_own_files(quick_fit):
    scenario = staged.Scenario()
    run = quick_fit(staged.config(scenario), staged.simulate(scenario, 300, 1))
    shutil.move(run.folder, "moved")
    Path("moved/report.html").write_text("mine")
    with pytest.raises(cedcli.InputError, match="no record of writing"):
        cedcli.report("moved")
    Path("moved/report.html").unlink()
    text = cedcli.report("moved", figures="pdf").read_text()
    assert Path("moved/figures/sequences.pdf").read_bytes().startswith(b"%PDF")
    assert "Zeng (2021)" in text and "Forastiere" not in text and run.record["data_hash"] in text
    quick_fit(config_for(), simulate(), output="moved", overwrite=True)
    assert not list(Path("moved").glob("report.html")) + list(Path("moved").glob("figures/*"))


def test_a_run_of_the_first_format_has_a_report():
    shutil.copytree(Path(__file__).parents[1] / "runs/format_1", "old")
    assert "before ced stored its baseline" in cedcli.report("old").read_text()


@pytest.mark.parametrize(
    ("fitted", "simulated", "fits"), [("weibull",) * 2 + (True,), ("gaussian", "flexible", False)]
)
def test_predictive_checks_hold_a_right_model_and_not_a_wrong_one(
    fitted, simulated, fits, quick_fit
):
    frame = simulate(simulated, people=1500)
    frame.loc[frame.query("z == 0 and d == 1").index[5:], "y"] = np.nan
    stored = quick_fit(config_for(fitted, clustered=False), frame).record["aggregates"]
    groups = stored["predictive"]["groups"]
    observed, lower, upper = (
        np.ravel([g[key] for g in groups]) for key in ("observed", "lower", "upper")
    )
    assert (np.mean((lower <= observed) & (observed <= upper)) > 0.7) == fits
    # Five people's figures would say too much of each.
    assert (
        len(groups) == 3 and [group["mean_outcome"] for group in stored["groups"]].count(None) == 1
    )


@pytest.mark.parametrize(
    ("prior", "distribution"),
    [
        (Prior("normal", (1, 0.01)), stats.norm(1, 0.01)),
        (Prior("cauchy", (0, 2)), stats.cauchy(0, 2)),
        (Prior("inverse_gamma", (1, 0.5)), stats.invgamma(1, scale=0.5)),
    ],
)
def test_a_value_is_placed_in_its_prior(prior, distribution):
    scores = np.array([-2.0, 0, 1.5])
    found = _prior_scores(prior, distribution.ppf(stats.norm.cdf(scores)))
    np.testing.assert_allclose(found, scores, atol=0.01)


def test_another_interval_is_that_of_a_fit_which_asked_for_it(quick_fit):
    run, other = (
        quick_fit(config_for(), simulate(), {"estimands.interval": level}, output=str(level))
        for level in (0.95, 0.8)
    )
    for table in ("effects", "parameters"):
        found = cedcli.summarize(run, format="csv", table=table, interval=0.8)
        assert found == cedcli.summarize(other, format="csv", table=table)
    assert re.findall(r"(\d+)% interval", cedcli.summarize(run, interval=0.8)) == ["80", "95"]
    for options, message in (
        ({"table": "design", "interval": 0.8}, "cannot be changed"),
        ({"table": "sensitivity"}, "ced sensitivity"),
        ({"interval": 90}, "as in 0.9"),
    ):
        with pytest.raises(cedcli.InputError, match=message):
            cedcli.summarize(run, **options)


def test_no_digit_is_finer_than_the_monte_carlo_error(quick_fit):
    run = quick_fit(config_for("gaussian"), simulate("gaussian"), {"model.trust_shape": True})
    for error, decimals in ((0.004, 2), (0.04, 1), (0.4, 0)):
        run.effects[["sd", "mcse"]] = 3.0 if decimals < 2 else 0.3, error
        shown = re.search(r"Compliers +PCE +(\S+)", cedcli.summarize(run))[1]
        assert shown == f"{effect(run, 'PCE')['mean']:.{decimals}f}"
    run.effects[["mean", "sd", "mcse"]] = 342.0, 4000.0, 100.0
    run.effects.loc[run.effects["estimand"] == "ITT", ["sd", "mcse"]] = 300.0, 5.0
    assert re.findall(r"(?:ITT|PCE) +(\S+) ", cedcli.summarize(run))[:2] == ["340", "300"]
