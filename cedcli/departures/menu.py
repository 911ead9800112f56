"""Which analyses apply to a fit, over what ranges, and what each departure means in words."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from cedcli.config.homogeneity import DONORS
from cedcli.config.sensitivity import ANALYSES
from cedcli.departures import shifts
from cedcli.departures.influence import most_influential
from cedcli.departures.main_fit import MainFit
from cedcli.designs.effects import Draws, Effect, on_scale
from cedcli.designs.randomization import ARMS
from cedcli.errors import InputError
from cedcli.reporting.figures import brief
from cedcli.reporting.wording import PLURAL, is_latent

FINE, COARSE = np.linspace(-1, 1, 13), np.array([-1, -0.5, 0.5, 1])
FEWEST_DEFIERS = 0.02
TITLES = {
    "homogeneity": "Departures from 4b and 5b",
    "correlation": "The correlation of one person's potential outcomes",
    "priors": "Weaker and stronger priors",
    "direct_effect": "A direct effect in a stratum under exclusion",
    "defiers": "A fixed share of defiers",
    "missing_outcome": "Missing outcomes that differ from the recorded ones",
    "missing_uptake": "Missing uptake taken as all 0, or all 1",
    "influence": "Leaving out one cluster",
}


class Skipped(Exception):
    """The analysis does not apply, for this reason."""


class Series(NamedTuple):
    """One way for an assumption to fail, by several amounts."""

    setting: str
    values: list[float]
    null: float | None  # the amount that is the main fit
    condition: Callable[[float], str]  # completes "if ..."
    effects: list[Effect]  # those worth a sentence
    axis: str = ""  # what the amount is, if it has a tipping point
    slopes: Draws | None = None  # if it only moves the main fit's draws
    remark: str = ""
    seen: float | None = None  # an amount that the fit itself shows, for comparison


def _grid(given: list[float], steps: np.ndarray, reach: float) -> list[float]:
    reach = float(f"{reach:.2g}")
    return sorted(given or {float(f"{each * reach:.3g}") for each in steps.round(9)})


def _higher(value: float) -> str:
    return f"{brief(abs(value))} {'higher' if value > 0 else 'lower'}"


def _sequential(main: MainFit) -> bool:
    return main.study.config.design == "sequential"


def _outcome_spread(main: MainFit) -> float:
    return float(np.nanstd(main.study.trial.outcome.rates))


def _borrowed(main: MainFit, own: shifts.Borrowing) -> Iterator[Series]:
    each, people = own.split.decomposition, PLURAL[own.stratum]
    donors, held = PLURAL[each.donor(own.stratum)], ("without", "with")[each.held(own.stratum)]
    effect = own.effect(each.through_uptake, own.stratum, main.populations[0])
    if not (row := main.rows.get(effect)):
        return
    measure, seen, remark = main.run.record["measures"][own.scale], None, ""
    borrowed, shown = ("encouraged", "not encouraged")[:: -1 if each.held_arm else 1]
    what = f"{measure}, {borrowed} and {held} uptake,"
    if own.split.assumption == "5b":
        what = f"effect of encouragement {held} uptake"
        direct = {
            PLURAL[name]: found.mean
            for name in DONORS
            if (
                found := main.rows.get(
                    Effect(on_scale("PCE", own.scale), name, "", effect.population)
                )
            )
        }
        each_one = " and ".join(f"{brief(mean)} in {name}" for name, mean in direct.items())
        remark = f"For comparison, the fit puts that effect at {each_one}." * bool(direct)
    elif found := shifts.seen_difference(main, own):
        seen, like = found
        remark = (
            f"For comparison, when {shown} and {held} uptake, the fit puts it {_higher(seen)} "
            f"than that of {'similar ' * like}{donors}."
        )
    reach = 1.5 * max(abs(row.lower), abs(row.upper), abs(seen or 0))
    yield Series(
        own.name,
        _grid(main.study.config.sensitivity.homogeneity, FINE, reach),
        0.0,
        lambda at: f"the {people}' {what} is {_higher(at)} than the {donors}'",
        [effect],
        f"departure from {own.split.assumption}: {people} less {donors}",
        shifts.homogeneity_slopes(main, own),
        remark,
        seen,
    )


def homogeneity(main: MainFit) -> Iterator[Series]:
    if _sequential(main):
        raise Skipped("this design has only one route")
    if not (found := [*shifts.borrowings(main)]):
        declared = main.assumptions["homogeneity"]
        raise Skipped("no stratum borrows from another" if declared else "neither is assumed")
    for own in found:
        yield from _borrowed(main, own)


def correlation(main: MainFit) -> Iterator[Series]:
    if "finite" not in main.populations:
        raise Skipped("it matters only if estimands.population includes finite")
    effects = [effect._replace(population="finite") for effect in main.focal]
    values = sorted(main.study.config.sensitivity.correlation)
    yield Series("", values, None, lambda at: f"at {at:g}", effects)


def priors(main: MainFit) -> Iterator[Series]:
    remark = ""
    tied = {*main.assumptions["exclusion"], *main.assumptions["principal_ignorability"], "complier"}
    if (
        main.run.record["config"]["model"]["family"] == "flexible"
        and {*main.assumptions["strata"]} - tied
    ):
        remark = "Where the data only bound a mean, its spread over the bounds is not varied."
    values = sorted(main.study.config.sensitivity.priors)
    yield Series("", values, 1.0, lambda at: f"at power {at:g}", main.focal, remark=remark)


def direct_effect(main: MainFit) -> Iterator[Series]:
    assumptions, measure = main.assumptions, main.run.record["measures"][""]
    if not assumptions["exclusion"]:
        raise Skipped("exclusion is not assumed")
    if assumptions["compliance"] == "by_stage":
        raise Skipped("with a type for each stage, no stratum ignores every assignment")
    strata = [s for s in assumptions["exclusion"] if s not in assumptions["principal_ignorability"]]
    if not strata:
        raise Skipped("principal ignorability ties those strata to the compliers too")
    cause = "each assignment to treatment" if _sequential(main) else "encouragement"
    for stratum in strata:
        # In the Wald ratio, this much would take the compliers' effect to 0.
        row, spread = main.rows[main.focal[0]], _outcome_spread(main)
        enough = (abs(row.mean) + row.sd) * main.share("complier") / main.share(stratum)
        reach = np.clip(np.nan_to_num(enough, nan=spread), spread / 10, spread)
        yield Series(
            stratum,
            _grid(main.study.config.sensitivity.direct_effect, COARSE, reach),
            0.0,
            lambda at, s=stratum: f"{cause} makes the {PLURAL[s]}' {measure} {_higher(at)}",  # type: ignore[misc]
            main.focal,
            f"direct effect on {PLURAL[stratum]}",
        )


def defiers(main: MainFit) -> Iterator[Series]:
    assumptions, trial = main.assumptions, main.study.trial
    if _sequential(main):
        raise Skipped("this design's model has no defiers")
    for stratum in {"always_taker", "never_taker"} - {*assumptions["strata"]}:
        raise Skipped(f"the trial has no {PLURAL[stratum]}, so nobody acts as a defier would")
    if assumptions["principal_ignorability"]:
        raise Skipped("principal ignorability needs monotonicity")
    if assumptions["exclusion"] and main.run.record["config"]["model"]["family"] == "flexible":
        raise Skipped("with defiers, only a family that assumes a shape can use exclusion")
    most = min(np.nanmean(abs(trial.uptake[trial.arm == arm] - arm)) for arm in (0, 1))
    if most < FEWEST_DEFIERS:
        raise Skipped(f"the uptake in each arm leaves room for only {most:.1%}")
    shares = _grid(main.study.config.sensitivity.defiers, np.array([0.5, 1]), most / 2)
    if shares[-1] > most:
        raise InputError(
            f"{main.study.settings.origins.describe('sensitivity', 'defiers')}: the uptake in each "
            f"arm leaves room for a share of at most {most:.3f}, not {shares[-1]:g}."
        )
    yield Series(
        "",
        shares,
        None if "defier" in assumptions["strata"] else 0.0,
        lambda at: f"{100 * at:.2g}% of people are defiers",
        main.focal,
        "share of defiers",
        remark=f"The uptake in each arm leaves room for at most {most:.0%}.",
    )


def missing_outcome(main: MainFit) -> Iterator[Series]:
    record, trial, spread = main.run.record, main.study.trial, _outcome_spread(main)
    if not any(record["counts"]["missing"]["outcome"]):
        raise Skipped("no outcome is missing")
    if is_latent(record):
        raise Skipped("under latent ignorability the model already lets them differ")
    rates = trial.outcome.rates
    low, high = (end - np.nanmean(rates) for end in (np.nanmin(rates), np.nanmax(rates)))
    given = main.study.config.sensitivity.missing_outcome
    values = [each for each in _grid(given, FINE, spread) if given or low <= each <= high]
    for index, arm in enumerate(ARMS):
        if record["counts"]["missing"]["outcome"][index]:
            yield Series(
                arm,
                values,
                0.0,
                lambda at, own=arm: (  # type: ignore[misc]
                    f"the {own} arm's missing outcomes are {_higher(at)} than like recorded ones"
                ),
                main.focal,
                f"shift of the {arm} arm's missing outcomes",
                main.study.missing_outcome_slopes(main.draws, index),
            )


def missing_uptake(main: MainFit) -> Iterator[Series]:
    ends = [main.study.varied(main.study.config, main.study.with_uptake(at)) for at in (0, 1)]
    if ends[0].trial.fingerprint() == ends[1].trial.fingerprint():
        raise Skipped("no uptake is missing where the strata allow both values")
    yield Series("", [0, 1], None, lambda at: f"if {('none', 'all')[int(at)]} took up", main.focal)


def influence(main: MainFit) -> Iterator[Series]:
    if not main.study.trial.cluster:
        raise Skipped("the trial has no clusters")
    names = most_influential(main.study.trial, main.study.config.sensitivity.influence)
    remark = f"Only the {len(names)} that most move the observed means were left out."
    for name in names:
        condition = partial("without cluster {0}".format, name)
        yield Series(name, [1], None, condition, main.focal, remark=remark)


def choose(main: MainFit) -> dict[str, list[Series] | str]:
    """For each analysis that is asked for, its series, or why it has none."""
    builders = homogeneity, correlation, priors, direct_effect, defiers
    found: dict[str, list[Series] | str] = {}
    for name, build in zip(
        ANALYSES, (*builders, missing_outcome, missing_uptake, influence), strict=True
    ):
        if name in (main.study.config.sensitivity.analyses or ANALYSES):
            try:
                if not main.focal:
                    raise Skipped("the fit's effects are withheld")
                found[name] = list(build(main))
            except Skipped as reason:
                found[name] = str(reason)
    return found
