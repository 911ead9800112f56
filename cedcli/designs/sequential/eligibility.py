"""Who is randomized again, as it would be under each history.

To value a regime, one must know who would be eligible under treatments that they did not get.
Where the data follow a rule without exception, the rule says. Elsewhere, a regression does.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.sequential.rules import Rule, exact_rule
from cedcli.designs.sequential.stages import extended, spelled
from cedcli.designs.sequential.trial import Trial

TELLING = 10  # people; fewer may all be eligible by chance


class Eligibility(NamedTuple):
    """For one stage."""

    rules: dict[str, Rule | None]  # by the compliers' history; None where it is modelled
    deviant_rules: dict[str, Rule | None]  # the same, for those who did not do as assigned
    modelled: Array  # the values that the regression is fitted to; NaN for everyone else
    # Whether it varies under every assignment. If so, the never- and always-takers who are not
    # randomized again can be told apart from the rest, and get cells of their own.
    everywhere: bool

    def rule(self, history: str) -> Rule | None:
        return self.rules.get(history, Rule.constant(True))

    def symbols(self, history: str) -> str:
        """What can come next in a complier's history."""
        rule = self.rule(history)
        if rule and not rule.column:
            return "01" if rule.below else "-"
        return "01-"


def eligibilities(trial: Trial) -> list[Eligibility]:
    matrix, found = trial.design.matrix, []
    history, deviated = np.ones(len(matrix), int), np.zeros(len(matrix), bool)
    for index, stage in enumerate(trial.stages):
        columns = [*trial.known_before(index), *range(1, 1 + trial.design.covariates)]
        group = np.where(np.isnan(stage.eligible), -1, 2 * history + deviated)
        rules: tuple[dict[str, Rule | None], ...] = {}, {}
        modelled, varies = np.full(len(matrix), np.nan), []
        for key in np.unique(group[group >= 0]).tolist():
            members = group == key
            rule = exact_rule(stage.eligible[members] == 1, matrix[members], columns)
            if rule is None:
                modelled[members] = stage.eligible[members]
            rules[key % 2][spelled(key // 2)] = rule
            if members.sum() >= TELLING:
                varies.append(rule is None or rule.column > 0)
        found.append(Eligibility(rules[0], rules[1], modelled, all(varies)))
        history, deviated = extended(history, stage.symbols), deviated | stage.deviated
    return found
