from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cedcli import InputError
from cedcli.config.load import load_settings, parse_overrides
from cedcli.config.relevance import Found, check_relevance
from cedcli.model.families import FAMILIES

BASE = "data:\n  path: trial.csv\n  assignment: z\n  uptake: d\n  outcome: y\n"
BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


def load(extra="", *assignments, encoding="utf-8"):
    Path("study").mkdir(exist_ok=True)
    Path("study/trial.yaml").write_text(BASE + extra, encoding=encoding)
    settings = load_settings("study/trial.yaml", parse_overrides(assignments))
    data, family = settings.config.data, FAMILIES[settings.config.model.family or "bernoulli"]
    found = Found(family, bool(data.cluster), bool(data.covariates))
    return settings, check_relevance(settings, found)


@pytest.mark.parametrize(
    ("extra", "pattern"),
    [
        ("modle: {}", "line 6: modle: unknown key. Did you mean 'model'"),
        ("mcmc:\n  seed: 1\n  chians: 4", "line 8: mcmc.chians.*'chains'"),
        ("  cluster:", "line 6: data.cluster: it has no value"),
        ("seed: 1", "belongs at mcmc.seed"),
        ("  outcome: w", "line 6: data.outcome is given twice.*line 5"),
        ("model: {family: gausian}", "line 6: model.family.*'gaussian'"),
        ("mcmc: {draws: many}", "mcmc.draws: found 'many'"),
        ("mcmc: {chains: 0, seed: -1}", "(?s)mcmc.seed.*mcmc.chains"),
        ("mcmc: {sed: 1}\nmcmc: {}\nmodel: {family: x}", "(?s)line 6.*seed.*line 7.*twice.*line 8"),
        ("assumptions:\n  homogeneity: 4b, 5b", r"For several, write \[4b, 5b\]"),
        ("model: binomial", "model: found 'binomial'"),
        ("assumptions:\n  homogeneity:\n  - 4b\n  - 6b", "line 9.*'6b'"),
        ("assumptions: {exclusion: [complier]}", "exclusion is for never_taker"),
        ("model: {cluster_effects: shared}", "line 6: model.cluster_effects has no effect"),
        ("estimands: {outcome_correlation: 0}", "no effect unless .* finite"),
        ("priors: {outcome: {variance: gamma(1, 1)}}", "no effect unless .* gaussian"),
        ("mcmc:\n\tseed: 1", "line 7.*tabs"),
        ("output: !!python/object/apply:os.getcwd []", "output: found"),
        pytest.param(BOMB, "too large", id="aliases"),
        pytest.param("a: &a [*a]", "too deeply nested", id="cycle"),
        pytest.param("a: " + "[" * 5000, "nested too deeply", id="depth"),
    ],
)
def test_errors_name_the_line_and_the_cause(extra, pattern):
    with pytest.raises(InputError, match=pattern):
        load(extra)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_values_as_people_type_them(encoding):
    extra = (
        "  covariates: [âge, no, 01]\n"
        "assumptions: {homogeneity: 4B, exclusion: never-taker}\n"
        "priors: {strata: {intercept: Normal(0, 1e-1), slopes: normal(0,2)}}\n"
        "mcmc: {target_ess: 1e3}\nmodel:\n"
    )
    config = load(extra, encoding=encoding)[0].config
    assert config.data.covariates == ["âge", "no", "01"]
    assert config.assumptions.homogeneity == ["4b"]
    assert config.assumptions.exclusion == ["never_taker"]
    assert config.priors.strata.intercept == "normal(0, 0.1)"
    assert config.mcmc.target_ess == 1000


def test_paths_follow_where_they_were_written():
    settings = load("output: out")[0]
    assert (settings.data_path, settings.output) == (Path("study/trial.csv"), Path("study/out"))
    settings = load("", "data.path=other.csv")[0]
    assert (settings.data_path, settings.output) == (Path("other.csv"), Path("results/trial"))


def test_an_override_can_add_a_coding_to_a_bare_column():
    uptake = load("", "data.uptake.at_least=4")[0].config.data.uptake
    assert (uptake.column, uptake.at_least) == ("d", 4)


def test_a_key_idled_by_an_override_earns_only_a_note():
    extra = "estimands: {population: finite, outcome_correlation: 0}"
    assert "outcome_correlation has no effect" in load(extra, "estimands.population=super")[1][0]


KEYS = st.sampled_from(
    [
        *(
            "data",
            "data.uptake",
            "data.uptake.at_least",
            "data.covariates",
            "data.path.x",
            "output",
        ),
        *("model", "model.family", "assumptions.strata", "priors.outcome.slopes", "mcmc.seed"),
        *("estimands.population", ".", "x.y"),
    ]
)


@given(KEYS, st.text("[]{}:,&*!-'\"# \n01abe.()", max_size=12))
def test_any_override_ends_in_settings_or_a_message(key, text):
    base = {"data": {"assignment": "z", "uptake": "d", "outcome": "y"}}
    try:
        settings = load_settings(base, parse_overrides([f"{key}={text}"]))
    except InputError as error:
        assert str(error).strip()
    else:
        assert settings.config.data.assignment.column == "z"
