"""The likelihood of one block of people, with the strata summed out."""

import numpy as np

from cedcli.arrays import ONE, Array, capped_exp
from cedcli.model.blocks import Block
from cedcli.model.families.base import weighted
from cedcli.model.layout import Parameters
from cedcli.model.probit import Steps

# Added to chances that are then divided by their sum, for each precision.
_SMALLEST = {4: np.array(1e-30, np.float32), 8: np.array(1e-300)}


class BlockLikelihood:
    """Arrays here are (possible stratum or predictor, chain, row)."""

    def __init__(self, block: Block, parameters: Parameters, probit: type[Steps]) -> None:
        self._block = block
        self._predictors = predictors = block.linear.predict(parameters)
        self._steps = probit(predictors[: block.steps])
        self._distributions = [
            response.family.density(
                predictors[response.rows],
                response.trials,
                [
                    parameters.values.take(places, axis=1).swapaxes(0, 1)
                    for places in response.extras
                ],
            )
            for response in block.responses
        ]

    def _each_density(self, *, common: bool) -> list[Array]:
        """Of the responses that are the same under every possible stratum, or of the others."""
        pairs = zip(self._distributions, self._block.responses, strict=True)
        return [each.log_density(seen.values) for each, seen in pairs if seen.common == common]

    def _log_densities(self) -> Array:
        """Of all that tells the possible strata apart, under each."""
        first, *others = self._each_density(common=False)
        return sum(others, first)

    def _terms(self, first_step: int) -> tuple[Array, Array | float]:
        """Each possible stratum's term of the likelihood, and the log of a factor taken out."""
        chances = self._steps.probabilities(self._block.strata, first_step)
        if all(response.common for response in self._block.responses):
            terms = np.empty((len(chances), *self._predictors.shape[1:]), self._predictors.dtype)
            for index, chance in enumerate(chances):
                np.add(chance, _SMALLEST[terms.itemsize], out=terms[index])
            return terms, 0.0
        terms = self._log_densities()
        shift = terms.max(axis=0)
        terms -= shift
        np.exp(terms, out=terms)
        for index, chance in enumerate(chances):
            terms[index] *= chance
        return terms, shift

    def by_row(self) -> Array:
        """The (chain, row) log likelihood."""
        terms, shift = self._terms(first_step=0)
        each = np.log(terms.sum(axis=0))
        each += shift
        for density in self._each_density(common=True):
            each += density[0]
        return weighted(each, self._block.copies)

    def total(self) -> Array:
        return self.by_row().sum(axis=-1)

    def membership(self) -> Array:
        """Each possible stratum's probability, given all that was observed."""
        strata = self._block.strata
        if len(strata) != 2 or all(response.common for response in self._block.responses):
            terms, _ = self._terms(first_step=strata[0])  # earlier steps cancel
            terms /= terms.sum(axis=0)
            return terms
        # Most people have two possible strata, and their odds need only one exponential.
        result = self._log_densities()
        first, second = self._steps.probabilities(strata, strata[0])
        odds = capped_exp(result[1] - result[0])
        odds *= second
        total = odds + first
        np.divide(first, total, out=result[0])
        np.divide(odds, total, out=result[1])
        return result

    def add_derivatives(self, into: Parameters) -> None:
        """A mixture's score is its strata's scores, weighted by membership."""
        block = self._block
        membership = self.membership() if len(block.strata) > 1 else None
        derivative = np.empty_like(self._predictors)
        self._step_derivatives(membership, derivative[: block.steps])
        weight = block.copies if membership is None else weighted(membership, block.copies)
        for distribution, response in zip(self._distributions, block.responses, strict=True):
            by_extras = distribution.derivatives(
                response.values,
                block.copies if response.common else weight,
                derivative[response.rows],
            )
            for spans, by_extra in zip(response.spans, by_extras, strict=True):
                for span, by_own in zip(spans, by_extra, strict=True):
                    into.values[:, span] += by_own

        block.linear.add_derivatives(derivative, into)

    def _step_derivatives(self, membership: Array | None, out: Array) -> None:
        """By a step's log odds, the score is P(reach it) * stop - P(end in it), given the data."""
        strata = self._block.strata
        reached = None  # None while it is certain
        for step in range(len(out)):
            score = self._steps.stop(step)
            if reached is not None:
                score = reached * score
            if step in strata:
                ended = ONE if membership is None else membership[strata.index(step)]
                np.subtract(score, ended, out=out[step])
                if step + 1 < len(out):
                    reached = (ONE if reached is None else reached) - ended
            else:
                out[step] = score
        out *= self._steps.slope()
        weighted(out, self._block.copies)
