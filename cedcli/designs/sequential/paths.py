"""Compliers' means under each regime: the g-formula, as one walk over the tree of histories.

At each node a person's intermediates are those of that history, never those of the treatment that
they really got. Every regime then sums the nodes to which it would lead each person.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.sequential.eligibility import Eligibility
from cedcli.designs.sequential.model import Measurement
from cedcli.designs.sequential.regimes import Regime
from cedcli.designs.sequential.stages import NOT_RANDOMIZED
from cedcli.designs.sequential.trial import Trial
from cedcli.model.families.base import Family
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior

Target = tuple[int, Regime]  # a response of the mixture, under a regime


class Node(NamedTuple):
    """One response under one history. Arrays are (draw, person)."""

    response: int
    cell: int
    family: Family
    predictor: Array  # without cluster effects
    extras: list[Array]


class Crowd(ABC):
    """Some people, at some draws of the parameters."""

    parameters: Parameters
    baseline: Array  # (design column, person)
    weights: Array  # (draw, person): how much of each is a complier
    averages: Array  # (average, person): how much each counts

    @abstractmethod
    def respond(self, node: Node, *, feeds: bool) -> tuple[Array, Array, Array]:
        """Each person's value, if it `feeds` later nodes; what it adds to a mean; whether seen."""


class Paths:
    def __init__(
        self,
        trial: Trial,
        eligibility: list[Eligibility],
        measurements: list[Measurement],
        posterior: Posterior,
        targets: list[Target],
        outcome: Family,
    ) -> None:
        self._trial, self._eligibility, self._measurements = trial, eligibility, measurements
        self._posterior, self._targets = posterior, targets
        self._families = [*(each.family for each in posterior.mixture.responses[:-1]), outcome]
        self._cells = [
            {cell.name: index for index, cell in enumerate(response.cells)}
            for response in posterior.mixture.responses
        ]

    def totals(self, crowd: Crowd) -> Array:
        """(2, average, draw, target): sums of the responses, and of whether they were observed."""
        result = np.zeros((2, len(crowd.averages), len(crowd.weights), len(self._targets)))
        masks = dict.fromkeys(range(len(self._targets)), np.array(True))
        for response, amount, seen, own in self._walk(crowd, 0, "", {}, masks):
            for total, values in zip(result, (amount, seen)[: 1 + bool(seen.ndim)], strict=False):
                weighted = crowd.weights * values
                whole = crowd.averages @ weighted.T
                for target, mask in own.items():
                    if self._targets[target][0] == response:
                        part = crowd.averages @ (weighted * mask).T if mask.ndim else whole
                        total[..., target] += part
        return result

    def _node(self, crowd: Crowd, at: int, history: str, drawn: dict[int, Array]) -> Node:
        layout, response = self._posterior.layout, self._posterior.mixture.responses[at]
        cell = self._cells[at][f"complier({history})"]
        regression = layout.cell_predictors[at][cell]
        coefficients = crowd.parameters.coefficients[regression].astype(crowd.baseline.dtype)
        predictor = coefficients[:, : len(crowd.baseline)] @ crowd.baseline
        for column in response.inputs:
            predictor += coefficients[:, [column]] * drawn[column]
        extras = layout.extras_of(crowd.parameters.values, response.family, [regression])
        extras = [each[0].astype(predictor.dtype) for each in extras]
        return Node(at, cell, self._families[at], predictor, extras)

    def _walk(
        self, crowd: Crowd, at: int, history: str, drawn: dict[int, Array], masks: dict[int, Array]
    ) -> Iterator[tuple[int, Array, Array, dict[int, Array]]]:
        """From response `at` onwards. `masks` say whom each open target has led to this history."""
        measurement = self._measurements[at]
        if len(history) < measurement.stages:
            for symbol, own in self._branches(crowd, history, drawn, masks):
                yield from self._walk(crowd, at, history + symbol, drawn, own)
            return
        later = {target: mask for target, mask in masks.items() if self._targets[target][0] > at}
        if not (measurement.decides and self._eligibility[len(history)].rule(history)):
            node = self._node(crowd, at, history, drawn)
            values, amount, seen = crowd.respond(node, feeds=bool(later))
            yield at, amount, seen, masks
            if later:
                drawn = drawn | self._as_column(at, values)
        if later:
            yield from self._walk(crowd, at + 1, history, drawn, later)

    def _as_column(self, at: int, values: Array) -> dict[int, Array]:
        """Column 0, which nothing regresses on, holds modelled eligibility."""
        name, design = self._measurements[at].name, self._trial.design
        if not name:
            return {0: values == 1}
        column, family = self._trial.column_of(name), self._posterior.mixture.responses[at].family
        centre, scale = design.centre[column - 1], design.scale[column - 1]
        stretch, shift = float(family.scale / scale), float((family.location - centre) / scale)
        return {column: values * stretch + shift}

    def _branches(
        self, crowd: Crowd, history: str, drawn: dict[int, Array], masks: dict[int, Array]
    ) -> Iterator[tuple[str, dict[int, Array]]]:
        def values_of(column: int) -> Array:
            return drawn[column] if column in drawn else crowd.baseline[column]

        stage = len(history)
        rule = self._eligibility[stage].rule(history)
        eligible = rule.holds(values_of) if rule else drawn[0]
        actions = {each: self._targets[each][1].rules[stage].holds(values_of) for each in masks}
        for symbol in self._eligibility[stage].symbols(history):
            own = {}
            for target, action in actions.items():
                if symbol == NOT_RANDOMIZED:
                    own[target] = masks[target] & ~eligible
                elif (asked := action == (symbol == "1")).any():
                    own[target] = masks[target] & eligible & asked
            if own:
                yield symbol, own
