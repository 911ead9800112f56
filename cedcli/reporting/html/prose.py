"""The report's sentences: the answer, the estimands, and a methods paragraph."""

import math
import re
from collections.abc import Iterator
from typing import Any

from cedcli.config.homogeneity import DONORS
from cedcli.designs.effects import Effect, focal
from cedcli.reporting.document import percent, words_for
from cedcli.reporting.figures import with_interval
from cedcli.reporting.names import effect_name
from cedcli.reporting.wording import PLURAL, POPULATIONS, Record
from cedcli.runs.folder import Run

REFERENCES = {
    "Forastiere et al., 2016": "Forastiere, Mealli and VanderWeele (2016). Identification and "
    "estimation of causal mechanisms in clustered encouragement designs: disentangling bed nets "
    "using Bayesian principal stratification.",
    "Zeng, 2021": "Zeng (2021). Bayesian causal inference in sequentially randomized experiments "
    "with noncompliance.",
    "Vehtari et al., 2021": "Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). "
    "Rank-normalization, folding, and localization: an improved R-hat for assessing convergence "
    "of MCMC.",
    "Imbens and Manski, 2004": "Imbens and Manski (2004). Confidence intervals for partially "
    "identified parameters.",
    "Kallioinen et al., 2024": "Kallioinen, Paananen, Bürkner and Vehtari (2024). Detecting and "
    "diagnosing prior and likelihood sensitivity with power-scaling.",
}
LONG_NUMBER = re.compile(r"\d+\.\d{5,}")
SLOPES = {
    "by_cell": "stratum and arm",
    "by_stratum": "stratum",
    "shared": "neither stratum nor arm",
}


def _shortened(match: re.Match[str]) -> str:
    return f"{float(match[0]):.3g}"


def _change(row: Any, what: str, like: Any = None) -> str:
    """As a verb phrase. An interval that holds 0 earns no direction."""
    if math.isnan(row.mean):
        return f"had an effect on {what} that is withheld"
    if not row.sd:
        return f"had no effect on {what}, by assumption"
    verb = "raised" if row.lower > 0 else "lowered" if row.upper < 0 else "had no clear effect on"
    return f"{verb} {what}: {with_interval(row, like if like and like.sd > 0 else row)}"


def _among_compliers(record: Record, effect: Effect, rows: dict[Effect, Any]) -> str:
    row, outcome = rows[effect], record["config"]["data"]["outcome"]["column"]
    if effect.estimand == "PCE":
        return f"Among them, encouragement {_change(row, outcome)}."
    if effect.estimand.startswith("LATE"):
        own = (each["members"] for each in record["comparisons"] if each["kind"] != "intermediate")
        meanings = {name: text for members in own for name, text in members.items()}
        one, other = (f"{e} ({meanings[e]})" for e in effect.estimand[len("LATE(") : -1].split(","))
        return f"Among them, {one} against {other} {_change(row, outcome)}."
    held = 1 - int(effect.estimand[-1])
    rest, donors = rows[effect._replace(estimand=f"NEE{held}")], PLURAL[DONORS[held]]
    claim = f"they would fare as {donors} do {('without', 'with')[held]} uptake"
    if effect.assumption == "5b":
        claim = f"other routes act on them as on {donors}"
    return (
        f"If {claim} ({effect.assumption}), uptake itself {_change(row, outcome)}, and other "
        f"routes {_change(rest, 'it', row)}."
    )


def answer(run: Run) -> Iterator[str]:
    config, measure = run.record["config"], run.record["measures"][""]
    rows = run.rows
    population, outcome = config["estimands"]["population"][0], config["data"]["outcome"]["column"]
    yield (
        f"Effects are differences in the {measure} of {outcome}, each with its "
        f"{percent(config['estimands']['interval'])} interval. {POPULATIONS[population]}."
    )
    if overall := rows.get(Effect("ITT", "all", "", population)):
        yield f"Over everyone, encouragement {_change(overall, outcome)}."
    share, who = rows[Effect("share", "complier", "", population)], "take up only if encouraged"
    if config["design"] == "sequential":
        who = "do as they are assigned at every stage"
    size = f"are {share.mean:.0%} of people ({share.lower:.0%} to {share.upper:.0%})"
    yield f"Compliers, who {who}, {'have a withheld share' if math.isnan(share.mean) else size}."
    yield from (_among_compliers(run.record, effect, rows) for effect in focal(rows))


def assumptions(record: Record) -> Iterator[str]:
    """Those under the tables, each once, and with what rests on it."""
    population, measure = record["config"]["estimands"]["population"][0], record["measures"][""]
    for block in words_for(record).blocks(record, population, measure):
        if match := re.search(r"(Rests|Also rests)( on (?!the same).*)", block.basis):
            subject = "A split also rests" if "two routes" in block.title else "Effects also rest"
            yield f"{'Everything rests' if match[1] == 'Rests' else subject}{match[2]}"


def _assumed(given: Record) -> list[str]:
    found = ["monotonicity"] * given["monotonicity"]
    found += [f"exclusion for {PLURAL[each]}" for each in given["exclusion"]]
    return found + ["principal ignorability"] * bool(given["principal_ignorability"])


def estimands(run: Run) -> Iterator[tuple[str, str, str, str]]:
    """The population, the contrast, the summary and the assumptions of each main effect."""
    config, keys = run.record["config"], run.keys
    summary = f"difference in {run.record['measures']['']}"
    basic = [*_assumed(config["assumptions"]), "the model"]
    if any(each.estimand == "ITT" for each in keys):
        yield "Everyone", "encouraged against not (ITT)", summary, "randomization"
    for effect in focal(keys):
        name = effect_name(effect).removeprefix("Compliers' ")
        needs = ["randomization", *basic, *[effect.assumption] * bool(effect.assumption)]
        yield "Compliers", name, summary, ", ".join(needs)


def _model(record: Record) -> Iterator[str]:
    config, strata = record["config"], record["config"]["assumptions"]["strata"]
    model, sequential = config["model"], config["design"] == "sequential"
    source = "Zeng, 2021" if sequential else "Forastiere et al., 2016"
    yield (
        f"We used Bayesian principal stratification ({source}), with "
        f"{', '.join(PLURAL[each] for each in strata)} as strata"
        f"{', whose chances followed linked probit regressions' * (len(strata) > 1)}."
    )
    family = f"a {model['family'].replace('_', '-')} regression with a {model['link']} link"
    if model["family"] == "flexible":
        family = (
            "an ordinal regression on bins of its values, whose means were corrected by the mean "
            "residual of each observed group"
        )
    cells = "uptake history" if sequential else "arm"
    yield f"The outcome followed {family}, with an intercept for each stratum and {cells}."
    for stage in config["data"]["stages"]:
        for name, own in stage["intermediates"].items():
            yield f"The intermediate {name} had a {own['family']} regression of its own."
    if record["covariates"]:
        yield (
            f"Every regression adjusted for {', '.join(record['covariates'])}; the outcome's "
            f"slopes varied by {SLOPES[model['slopes']]}."
        )
    if record["counts"]["blocks"]:
        yield f"The model allowed for randomization within blocks of {config['data']['block']}."
    if any("cluster_sd" in name for name in record["priors"]):
        units = "Clusters" if record["counts"]["clusters"] else "Blocks"
        yield f"{units} had normal random effects in every regression."
    assumed = ", ".join(_assumed(config["assumptions"]) + config["assumptions"]["homogeneity"])
    yield f"We assumed {assumed or 'neither monotonicity nor exclusion'}."
    priors = (
        f"{name.replace('.', ' ').replace('_', ' ')} {LONG_NUMBER.sub(_shortened, text)}"
        for name, text in record["priors"].items()
    )
    yield f"The priors, on standardized variables unless marked, were: {'; '.join(priors)}."


def methods(run: Run) -> tuple[str, list[str]]:
    """A paragraph, and the works that it cites."""
    record = run.record
    config, sampling, missing = record["config"], record["sampling"], record["counts"]["missing"]
    sampler = {"hmc": "Hamiltonian Monte Carlo", "gibbs": "Metropolis-within-Gibbs sampling"}
    sentences = [*_model(record)]
    if any(map(any, missing.values())):
        latent = config["assumptions"]["missing_outcome"] != "at_random"
        sentences.append(
            f"Missing values were taken as missing at random{', given the stratum' * latent}."
        )
    sentences.append(
        f"We ran {sampling['chains']} chains of {sampler[config['mcmc']['sampler']]} in ced "
        f"{record['versions']['cedcli']}, each for {sampling['warmup']:,} warm-up iterations and "
        f"{sampling['draws']:,} draws, and judged them by rank-normalized R-hat and effective "
        "sample size (Vehtari et al., 2021)."
    )
    populations = " and the ".join(
        POPULATIONS[e].partition(":")[0].lower() for e in config["estimands"]["population"]
    )
    sentences.append(
        f"We report posterior means and central {percent(config['estimands']['interval'])} "
        f"intervals for the {populations}."
    )
    if "bounds" in set(run.design["method"]):
        sentences.append("Bounds have bootstrap confidence intervals (Imbens and Manski, 2004).")
    if run.sensitivity and "sentences" in run.sensitivity.record["analyses"].get("priors", ()):
        sentences.append("We varied the priors by power-scaling (Kallioinen et al., 2024).")
    text = " ".join(sentences)
    return text, [reference for key, reference in REFERENCES.items() if key in text]
