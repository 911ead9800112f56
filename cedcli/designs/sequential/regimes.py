"""What is compared: the treatment sequences, and the regimes that a config declares."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np

from cedcli.config.load import Settings
from cedcli.config.regimes import Decision
from cedcli.designs.sequential.eligibility import Eligibility
from cedcli.designs.sequential.model import complier_histories
from cedcli.designs.sequential.rules import Rule
from cedcli.designs.sequential.stages import NOT_RANDOMIZED
from cedcli.designs.sequential.trial import Trial
from cedcli.designs.sequential.weights import Weights
from cedcli.errors import InputError, suggestion

SCANNED_RANKS = np.arange(1, 10) / 10


class Regime(NamedTuple):
    name: str
    rules: tuple[Rule, ...]  # one for each stage that it covers
    text: str


class Comparison(NamedTuple):
    """Regimes whose means, for one response, are reported together. Plain data, for run.json."""

    kind: Literal["sequences", "intermediate", "regimes", "scan"]
    title: str  # the intermediate's name, or the scan's
    members: dict[str, str]  # each name, and what it means
    pairs: list[tuple[str, str]]

    @property
    def response(self) -> str:
        """Empty for the outcome."""
        return self.title if self.kind == "intermediate" else ""

    @property
    def ranked(self) -> bool:
        return self.kind in ("sequences", "scan") and len(self.members) > 1

    def key(self, estimand: str, *names: str) -> str:
        return f"{estimand}({','.join(names)})" + (f":{self.response}" if self.response else "")


def _sequences(eligibility: list[Eligibility]) -> Iterator[Regime]:
    """A stage at which nobody on a sequence is randomized has no choice to name."""
    found = {}
    for actions in product("01", repeat=len(eligibility)):
        own = [
            history
            for history in complier_histories(eligibility)
            if all(
                each in (want, NOT_RANDOMIZED) for each, want in zip(history, actions, strict=True)
            )
        ]
        seen = [{history[stage] for history in own} for stage in range(len(actions))]
        name = "".join(max(symbols) for symbols in seen)
        words = [
            {"0": "none", "1": "treat", NOT_RANDOMIZED: "not randomized"}[max(symbols)]
            + " if eligible" * ({"1", NOT_RANDOMIZED} <= symbols)
            for symbols in seen
        ]
        rules = tuple(Rule.constant(action == "1") for action in name)
        found[name] = Regime(name, rules, ", ".join(words))
    yield from found.values()


def _deciding_column(trial: Trial, stage: int, name: str, place: str) -> int:
    earlier = [trial.design.names[column - 1] for column in trial.known_before(stage)]
    complete = [k for k, v in trial.covariates.items() if not v.missing.any()]
    allowed = earlier + [column for each in complete for column in trial.covariates[each].columns]
    if name not in allowed:
        raise InputError(
            f"{place}: the rule for stage {stage + 1} needs an earlier intermediate, or a "
            f"covariate that nobody lacks, and '{name}' is neither. "
            + (suggestion(name, allowed) if allowed else "This trial has none.")
        )
    return trial.column_of(name)


def _options(trial: Trial, stage: int, decision: Decision, place: str) -> list[Regime]:
    """A one-stage regime for each of a decision's thresholds, named by it."""
    if decision.treat_if is None:
        treat = bool(decision.treat)
        return [Regime("", (Rule.constant(treat),), "treat" if treat else "none")]
    name, below = decision.treat_if, decision.below is not None
    column, thresholds = _deciding_column(trial, stage, name, place), decision.thresholds
    if not thresholds:
        values = trial.intermediates[name].values if name in trial.intermediates else None
        values = trial.covariate_columns[name] if values is None else values[~np.isnan(values)]
        deciles = np.quantile(values, SCANNED_RANKS, method="inverted_cdf")
        digits = 1 - int(np.floor(np.log10(values.std() / 2)))
        thresholds = np.unique(deciles.round(digits) + 0.0).tolist()
    scanned = decision.thresholds is not None and len(decision.thresholds) != 1
    return [
        Regime(
            f"@{each:.12g}" * scanned,
            (Rule.at(trial.design, column, each, below=below),),
            f"treat if {name} is {'below' if below else 'at least'} {each:.12g}",
        )
        for each in sorted(thresholds)
    ]


def _declared(settings: Settings, trial: Trial, name: str) -> list[Regime]:
    place = settings.origins.describe("estimands", "regimes", name)
    decisions = enumerate(settings.config.estimands.regimes[name])
    return [
        Regime(
            name + "".join(part.name for part in parts),
            tuple(part.rules[0] for part in parts),
            ", ".join(part.text for part in parts),
        )
        for parts in product(*(_options(trial, *each, place) for each in decisions))
    ]


class Menu:
    """Only what the trial could have assigned is compared."""

    def __init__(
        self, settings: Settings, trial: Trial, eligibility: list[Eligibility], weights: Weights
    ) -> None:
        self._weights = weights
        self.regimes: dict[str, Regime] = {}
        self.unsupported: dict[str, str] = {}  # why, for each name
        sequences = self._supported(list(_sequences(eligibility)))
        pairs = [(later, earlier) for earlier, later in combinations(sequences, 2)]
        comparisons = [Comparison("sequences", "", sequences, sorted(pairs))]

        declared = {
            name: _declared(settings, trial, name) for name in settings.config.estimands.regimes
        }
        single = self._supported([own[0] for name, own in declared.items() if own[0].name == name])
        pairs = [*product(single, sequences), *(each[::-1] for each in combinations(single, 2))]
        comparisons.append(Comparison("regimes", "", single, [(a, b) for a, b in pairs]))
        for name, own in declared.items():
            if own[0].name != name:
                scan = self._supported(own)
                comparisons.append(
                    Comparison("scan", name, scan, [*product(scan, [*sequences][:1])])
                )

        for number, stage in enumerate(trial.stages, 1):
            for name in stage.intermediates:
                so_far = self._supported(list(_sequences(eligibility[:number])))
                pairs = [(later, earlier) for earlier, later in combinations(so_far, 2)]
                comparisons.append(Comparison("intermediate", name, so_far, sorted(pairs)))
        self.comparisons = [each for each in comparisons if each.members]

    def _supported(self, regimes: list[Regime]) -> dict[str, str]:
        for regime in regimes:
            if reason := self._weights.lack_of_support(regime.rules):
                self.unsupported[regime.name] = reason
            else:
                self.regimes[regime.name] = regime
        return {each.name: each.text for each in regimes if each.name in self.regimes}

    def needed(self, response: str) -> list[Regime]:
        own = [each for each in self.comparisons if each.response == response]
        return [self.regimes[name] for each in own for name in each.members]
