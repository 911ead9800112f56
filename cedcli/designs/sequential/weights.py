"""Inverse-probability weights, under which those who followed a regime stand for everyone."""

from typing import NamedTuple

import numpy as np

from cedcli.analysis.propensity import Logistic, fit_chances, left_no_choice
from cedcli.arrays import Array
from cedcli.designs.sequential.eligibility import Eligibility
from cedcli.designs.sequential.rules import Rule
from cedcli.designs.sequential.stages import extended, spelled
from cedcli.designs.sequential.trial import Trial

UNITS_PER_COLUMN = 20  # with the rarer result; with fewer, adjusting for covariates adds noise
TOLERATED = 0.02  # of a regime's followers, who may be past a threshold of the design by chance
FEWEST_FOLLOWERS = 2


class Fit(NamedTuple):
    people: Array
    unit: Array  # for each of them: whole clusters may have been randomized
    logistic: Logistic


class StageWeights(NamedTuple):
    assignment: Array  # one over the chance of the person's own; 1 if they had none
    forced: Array  # whether the design could have given them no other
    uptake: Array  # for having a record of it


class Weights:
    """Each chance is fitted within the people who share a history of assignment and uptake."""

    def __init__(self, trial: Trial, eligibility: list[Eligibility], *, by_stage: bool) -> None:
        self._trial, self._eligibility, self._by_stage = trial, eligibility, by_stage
        self._fits: list[Fit] = []
        self._group = np.zeros(len(trial.arm), int)
        self._known: list[int] = []
        self.stages: list[StageWeights] = []
        self.staying: dict[str, Array] = {}  # until each intermediate; "" for the outcome
        staying = np.ones(len(trial.arm))
        for stage in trial.stages:
            staying = staying * self._kept(~np.isnan(stage.eligible), staying > 0)
            self._split(stage.eligible)
            staying = staying * self._kept(stage.reached, staying > 0)
            assigned = ~np.isnan(stage.assignment)
            if stage.probability is None:
                chance = self._chances(stage.assignment == 1, assigned, designed=True)
            else:
                own = np.where(stage.assignment == 1, stage.probability, 1 - stage.probability)
                chance = np.where(assigned, own, 1)
            self._split(stage.assignment)
            recorded = np.where(assigned, self._kept(~np.isnan(stage.uptake), assigned), 1)
            self.stages.append(StageWeights(1 / chance, assigned & (chance == 1), recorded))
            self._split(stage.uptake)
            for name, each in stage.intermediates.items():
                staying = staying * self._kept(~np.isnan(each.values), staying > 0)
                self.staying[name] = staying
                self._known.append(trial.column_of(name))
        self.staying[""] = staying * self._kept(~np.isnan(trial.final.values), staying > 0)

    def _split(self, values: Array) -> None:
        self._group = extended(self._group, np.nan_to_num(values, nan=2).astype(int))

    def _kept(self, kept: Array, among: Array) -> Array:
        return kept / self._chances(kept, among, designed=False)

    def _chances(self, happened: Array, among: Array, *, designed: bool) -> Array:
        """Of what happened to each person."""
        result = np.ones(len(happened))
        for key in np.unique(self._group[among]):
            people = np.flatnonzero(among & (self._group == key))
            if designed:
                unit, *columns = self._by_unit(happened, people)
                people = people[~left_no_choice(columns[0], np.hstack(columns[1:]))[unit]]
            if len(np.unique(happened[people])) > 1:
                unit, *columns = self._by_unit(happened, people)
                self._fits.append(Fit(people, unit, fit_chances(*columns)))
                result[people] = self._fits[-1].logistic.chance[unit]
        return result

    def _by_unit(self, happened: Array, people: Array) -> tuple[Array, Array, Array, Array]:
        """Each person's unit; then each unit's result, intermediates and baseline columns."""
        trial, unit = self._trial, np.arange(len(people))
        if trial.cluster:
            cluster = np.unique(trial.cluster.codes[people], return_inverse=True)[1]
            whole = len(np.unique(2 * cluster + happened[people])) == cluster.max() + 1
            unit = cluster if whole else unit
        sizes, baseline = np.bincount(unit), range(1, 1 + trial.design.covariates)
        rarer = np.bincount(np.bincount(unit, happened[people]) > 0, minlength=2).min()
        if rarer < UNITS_PER_COLUMN * len(baseline):
            baseline = baseline[len(trial.covariate_columns) :]  # the blocks
        means = [
            np.bincount(unit, values) / sizes
            for values in (
                happened[people],
                *trial.design.matrix[people].T[[*self._known, *baseline]],
            )
        ]
        result, deciding, others = np.split(np.column_stack(means), [1, 1 + len(self._known)], 1)
        return unit, result[:, 0] > 0.5, deciding, others

    def allowing_for_fits(self, influence: Array) -> Array:
        """Estimated chances make up for chance imbalances, and so reduce an estimate's error."""
        result = influence.copy()
        for people, unit, (_, scores, information) in self._fits:
            shift = np.linalg.solve(information, np.bincount(unit, influence[people]) @ scores)
            result[people] -= (scores @ shift / np.bincount(unit))[unit]
        return result

    def _column(self, column: int) -> Array:
        return self._trial.design.matrix[:, column]

    def following(self, rules: tuple[Rule, ...]) -> Array:
        """For those who were assigned as the regime says, up to its last stage."""
        result, deviated = np.ones(len(self._group)), np.zeros(len(self._group), bool)
        for rule, stage, own in zip(rules, self._trial.stages, self.stages, strict=False):
            # Someone who has shown that they ignore assignments follows whichever they must get.
            exempt = (stage.eligible == 0) | (deviated & own.forced & (not self._by_stage))
            result *= own.assignment * (exempt | (stage.assignment == rule.holds(self._column)))
            deviated |= stage.deviated
        return result

    def signed(self, rules: tuple[Rule, ...]) -> Array:
        """Weights that, on average, leave only compliers under the regime (after Abadie, 2003).

        Those who took what it says when assigned otherwise cancel their like among its followers.
        """
        stages = self._trial.stages
        history, result = np.ones(len(self._group), int), np.ones(len(self._group))
        settled = np.zeros(len(result), bool)  # known from the first stage not to comply
        for rule, stage, own, eligibility in zip(
            rules, stages, self.stages, self._eligibility, strict=False
        ):
            action, eligible = rule.holds(self._column), stage.eligible != 0
            for code in np.unique(history).tolist():
                if known := eligibility.rule(spelled(code)):
                    eligible = np.where(history == code, known.holds(self._column), eligible)
            as_assigned = stage.assignment == action
            sign = np.where(as_assigned, 1, -float(self._by_stage or stage is stages[0]))
            factor = sign * (stage.uptake == action) * own.assignment * own.uptake
            factor = np.where(settled, stages[0].uptake == action, factor)
            result *= np.where(eligible, factor, 1)
            history = extended(history, np.where(eligible, action, 2))
            settled = stages[0].deviated & (not self._by_stage)
        return result

    def lack_of_support(self, rules: tuple[Rule, ...]) -> str | None:
        """Why the trial could not have shown what the regime does, if it could not."""
        trial = self._trial
        going = np.ones(len(self._group), bool)
        for number, (rule, stage, own) in enumerate(
            zip(rules, trial.stages, self.stages, strict=False), 1
        ):
            going &= stage.reached
            astray = going & (stage.assignment == ~rule.holds(self._column))
            barred = np.sum(astray & own.forced)
            if barred > TOLERATED * going.sum():
                return (
                    f"at stage {number}, {barred:,} of the {going.sum():,} people who had kept to "
                    "it had no chance of what it asks"
                )
            going &= ~astray & ~stage.deviated
        seen = going & ~np.isnan(trial.final.values)
        if len(rules) == len(trial.stages) and seen.sum() < FEWEST_FOLLOWERS:
            return f"fewer than {FEWEST_FOLLOWERS} people kept to it and have an outcome"
        return None
