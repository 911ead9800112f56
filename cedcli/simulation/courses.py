"""The order in which each design's columns come about."""

from dataclasses import replace

import numpy as np

from cedcli.arrays import Array
from cedcli.config import columns as declared
from cedcli.designs.encouragement.cells import cell_table, observed_groups
from cedcli.designs.encouragement.study import EncouragementStudy
from cedcli.designs.sequential.model import histories_of, measurements
from cedcli.designs.sequential.rules import Rule
from cedcli.designs.sequential.stages import Stage, extended, spelled
from cedcli.designs.sequential.study import SequentialStudy
from cedcli.designs.study import Study
from cedcli.designs.uptake import UPTAKE
from cedcli.errors import InputError
from cedcli.simulation.life import Life


def _encouragement(study: EncouragementStudy, life: Life) -> Array:
    data, strata, arm = study.config.data, study.trial.strata, life.cohort.arm
    assert data.assignment and data.uptake
    life.columns[data.assignment.column] = 1.0 * arm
    shown = np.array([UPTAKE[name] for name in strata.names]).T[arm]
    uptake = shown[np.arange(len(arm)), life.strata] + 0 * life.happens(data.uptake.column)
    life.columns[data.uptake.column] = uptake
    cells, seen = cell_table(strata).T[arm], ~np.isnan(life.happens(data.outcome.column))
    if (recorded_by := life.responses[0].recorded_by) is not None:
        seen = life.respond(recorded_by, cells, np.ones(len(arm), bool)).values == 1
    life.record(data.outcome.column, life.respond(0, cells, seen))
    group = observed_groups(strata).T[arm]
    life.responses = [replace(each, observed_group=group) for each in life.responses]
    return (shown == uptake[:, None]) | np.isnan(uptake)[:, None]


class _Sequence:
    def __init__(self, study: SequentialStudy, life: Life) -> None:
        self._study, self._life, self._strata = study, life, study.trial.strata
        self._measurements = [*measurements(study.trial, study.eligibility)]
        self._stages: list[Stage] = []
        self._going = np.ones(len(life.strata), bool)  # until a person's first gap

    def _cells(self, index: int) -> Array:
        """(person, stratum), for the next response."""
        names = [cell.name for cell in self._life.responses[index].cells]
        possible = self._strata.possible(self._stages) & self._going[:, None]
        cells = np.zeros(possible.shape, int)
        for at, (name, types) in enumerate(
            zip(self._strata.names, self._strata.types, strict=True)
        ):
            history = histories_of(self._stages, self._study.eligibility, types)
            for code in np.unique(history[possible[:, at]]).tolist():
                if (label := f"{name}({spelled(code)})") not in names:
                    raise InputError(
                        f"Nobody in the data could be {label}, so its mean is unknown."
                    )
                cells[possible[:, at] & (history == code), at] = names.index(label)
        return cells

    def _measure(self, name: str, column: str) -> None:
        life, design = self._life, self._life.template.design
        index = [None if each.decides else each.name for each in self._measurements].index(name)
        self._going &= ~np.isnan(life.happens(column))
        life.record(column, life.respond(index, self._cells(index), self._going))
        if name:
            at = self._study.trial.column_of(name)
            values = (life.columns[column] - design.centre[at - 1]) / design.scale[at - 1]
            life.design[:, at] = np.nan_to_num(values)

    def _eligible(self, column: str) -> Array:
        """By the rule, or the regression, that the effects are defined by."""
        life, stage = self._life, len(self._stages)
        eligible = np.where(self._going, life.happens(column), np.nan)
        known, modelled = self._study.eligibility[stage], np.zeros(len(eligible), bool)
        history, deviated = np.ones(len(eligible), int), modelled.copy()
        for each in self._stages:
            history, deviated = extended(history, each.symbols), deviated | each.deviated
        group = np.where(np.isnan(eligible), -1, 2 * history + deviated)
        for key in np.unique(group[group >= 0]).tolist():
            rules = known.deviant_rules if key % 2 else known.rules
            if rule := rules.get(spelled(key // 2), Rule.constant(True)):
                eligible = np.where(
                    group == key, rule.holds(lambda at: life.design[:, at]), eligible
                )
            elif None in known.rules.values():  # otherwise the model has no such regression
                modelled |= group == key
        for index, measurement in enumerate(self._measurements):
            if measurement.decides and measurement.stages == stage:
                drawn = life.respond(index, self._cells(index), modelled).values
                eligible = np.where(modelled, drawn, eligible)
        return eligible

    def _stage(self, stage: declared.Stage) -> None:
        life, columns = self._life, self._life.columns
        eligible, assignment = np.where(self._going, 1, np.nan), 1.0 * life.cohort.arm
        if stage.eligible:
            eligible = self._eligible(stage.eligible.column)
            columns.setdefault(stage.eligible.column, eligible)  # unless it is an intermediate
        if self._stages:
            assignment = life.happens(stage.assignment.column)
            if stage.probability:
                columns[stage.probability] = chance = life.happens(stage.probability)
                assignment = life.chosen(chance) + 0 * chance
        columns[stage.assignment.column] = assignment = np.where(eligible == 1, assignment, np.nan)
        shown = np.array([UPTAKE[name] for name in self._strata.at(len(self._stages))])
        uptake = shown[life.strata, 1 * (assignment == 1)] + 0 * assignment
        columns[stage.uptake.column] = uptake = uptake + 0 * life.happens(stage.uptake.column)
        self._stages.append(Stage(eligible, assignment, uptake, None, {}))
        self._going &= self._stages[-1].reached
        for name, each in stage.intermediates.items():
            self._measure(name, each.column)

    def run(self) -> Array:
        data = self._study.config.data
        for stage in data.stages:
            self._stage(stage)
        self._measure("", data.outcome.column)
        return self._strata.possible(self._stages)


def run_course(study: Study, life: Life) -> Array:
    """Returns who could be in which stratum, by what was recorded."""
    if isinstance(study, SequentialStudy):
        return _Sequence(study, life).run()
    assert isinstance(study, EncouragementStudy)
    return _encouragement(study, life)
