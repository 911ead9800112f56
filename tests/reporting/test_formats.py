import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
import staged

import cedcli
from tests.helpers import config_for, effect, simulate

AWKWARD = r"a_b & <c> 5% $x | \d"
EVERYTHING = {"assumptions.homogeneity": ["4b", "5b"], "estimands.population": ["super", "finite"]}
EXCLUSION = {"assumptions.exclusion": ["never_taker", "always_taker"]}


@pytest.mark.parametrize("scale", [1e-9, 1, 1e4, 1e12])
def test_tables_fit_80_columns_at_any_scale(scale, quick_fit):
    frame = simulate("gaussian", gaps=True).assign(y=lambda frame: -scale * frame["y"])
    run = quick_fit(config_for("gaussian"), frame, EVERYTHING, output="a-long-name" * 9)
    for count in (1, 2, 5):
        assert max(map(len, cedcli.summarize(*[run] * count).splitlines())) <= 80
    check = cedcli.check(config_for("gaussian"), frame, overrides=EVERYTHING | EXCLUSION)
    assert max(map(len, cedcli.summarize(check).splitlines())) <= 80
    shown = re.search(r"Compliers +PCE +(\S+)", cedcli.summarize(run))[1].replace(",", "")
    row = effect(run, "PCE")
    assert float(shown) == pytest.approx(row["mean"], abs=max(row["sd"] / 10, 5 * row["mcse"]))


def test_plain_labels_stand_beside_the_papers_names_and_their_assumptions(quick_fit):
    overrides = {"assumptions.homogeneity": "4b", "assumptions.exclusion": "never_taker"}
    text = " ".join(cedcli.summarize(quick_fit(config_for(), simulate(), overrides)).split())
    for phrase in ("through uptake iTME1", "by other routes NEE0", "only the baseline gap"):
        assert phrase in text
    assert "NOT TO BE TRUSTED" in text
    assert "homogeneity:" not in text
    for phrase in ("randomization alone", "Wald ratio, if exclusion holds", "Bounds, without"):
        assert phrase in text


def test_without_homogeneity_the_line_to_add_is_shown(quick_fit):
    text = cedcli.summarize(quick_fit(config_for(), simulate()))
    assert "\n  homogeneity: [4b, 5b]\n" in text
    assert "iTME" not in text


def test_machine_formats_hold_the_effects(quick_fit):
    run = quick_fit(config_for(), simulate(), {"assumptions.exclusion": "never_taker"})
    assert cedcli.summarize(run, format="csv") + "\n" == (run.folder / "effects.csv").read_text()
    (content,) = json.loads(cedcli.summarize(run, format="json"), parse_constant=pytest.fail)
    assert [row["mean"] for row in content["effects"]] == run.effects["mean"].tolist()


def test_users_text_stays_text(quick_fit):
    frame = simulate().rename(columns={"age": AWKWARD})
    run = quick_fit(config_for(covariates=[AWKWARD]), frame, output="=SUM(A1)")
    other = quick_fit(config_for(), simulate(), EVERYTHING)
    latex = r"a\_b \& \textless{}c\textgreater{} 5\% \$x \textbar{} \textbackslash{}d"
    assert latex in cedcli.summarize(run, other, format="latex")
    assert r"a\_b \& \<c\> 5% \$x \| \\d" in cedcli.summarize(run, other, format="markdown")
    table = pd.read_csv(io.StringIO(cedcli.summarize(run, other, format="csv")))
    assert set(table["run"]) == {"'=SUM(A1)", "run"}


@pytest.mark.parametrize("design", ["encouragement", "sequential"])
def test_no_text_in_a_table_is_a_formula_and_numbers_stay_numbers(design, quick_fit):
    labels = ["=1+1", "+A1", "-2+3", "@SUM(1)"]
    if design == "sequential":
        frame = staged.simulate(staged.Scenario(), 300, 1).rename(columns={"mid1": "@week"})
        config = staged.config(staged.Scenario())
        config["data"]["stages"][0]["intermediates"] = ["@week"]
        del config["estimands"]
    else:
        frame, config = simulate(), config_for()
    frame["=kind"] = np.random.default_rng(5).choice(labels, len(frame))
    overrides = {"data.covariates": "=kind", "estimands.subgroups": "=kind"}
    run = quick_fit(config, frame, overrides | {"estimands.profiles": True}, output="=run")
    texts = [path.read_text() for path in run.folder.glob("*.csv")]
    texts += [cedcli.summarize(run, run, format="csv")]
    texts += [cedcli.summarize(cedcli.check(config, frame, overrides=overrides), format="csv")]
    cells = [cell for text in texts for row in csv.reader(text.splitlines()) for cell in row]
    risky = [float(cell) for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert min(risky) < 0 and all(any(label in cell for cell in cells) for label in labels)
    assert not any(re.fullmatch(r"'-[\d.]+", cell) for cell in cells)
