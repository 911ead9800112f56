"""The model written out person by person, from the reported parameters in the user's units."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit


class Ordinal:
    """Each person's distribution over bins; `cuts` are on the cell's own scale."""

    def __init__(self, predictor, cuts, observed, starts):
        self.tops = np.r_[np.sort(observed)[starts[1:] - 1], np.inf]
        self.values = pd.Series(observed).groupby(self.bin_of(observed)).mean().to_numpy()
        self.chances = np.diff(expit(cuts - predictor[:, None]), prepend=0, append=1)

    def bin_of(self, values):
        return (values[:, None] > self.tops).sum(axis=1)

    def pmf(self, values):
        return self.chances[np.arange(len(values)), self.bin_of(values)]

    def mean(self):
        return self.chances @ self.values


class ByHand:
    def __init__(self, posterior, position, frame):
        values = posterior.exact.unpack(position[None])[0].values
        self.value = dict(
            zip(posterior.layout.names, posterior.layout.report(values)[0], strict=True)
        )
        names = [each.name for each in posterior.layout.sets]
        self.effects = dict(zip(names, posterior.cluster_effects(position[None])[0], strict=True))
        self.cluster, self.frame = posterior.mixture.cluster, frame
        self.strata, self.fitted = posterior.mixture.strata, posterior.mixture.responses[0].family
        self.family = self.fitted.name

    def _slopes(self, *patterns):
        return sum(
            self.value.get(pattern.format(name), 0) * self.frame[name].to_numpy()
            for pattern in patterns
            for name in ("age", "male")
        )

    def _effect(self, *names):
        return sum(self.effects[name][self.cluster] for name in names if name in self.effects)

    def cell(self, stratum, arm):
        mixed = ("never_taker(0) + complier(0)", "complier(1) + always_taker(1)")[arm]
        names = [stratum, f"{stratum}({arm})", *[mixed] * (f"{stratum}({arm})" in mixed)]
        return next(name for name in names if f"outcome.intercept[{name}]" in self.value)

    def _ordinal(self, predictor, cell, took_up):
        observed, starts = self.frame["y"].dropna().to_numpy(), self.fitted.bins.starts
        pooled = logit(starts[1:] / len(observed))
        shape = "with uptake" if took_up else "without uptake"
        widths = [self.value[f"outcome.width[{shape}, bin {k}]"] for k in range(2, len(starts))]
        cuts = np.r_[0, np.cumsum(np.diff(pooled) * widths)]
        cuts = (cuts - cuts[np.abs(pooled).argmin()]) / self.value[f"outcome.scale[{cell}]"]
        return Ordinal(predictor + np.zeros(len(self.frame)), cuts, observed, starts)

    def chances(self):
        reached, result = 1.0, {}
        for stratum in self.strata[:-1]:
            step = f"beyond_{stratum}"
            predictor = self.value[f"strata.intercept[{step}]"] + self._effect(f"strata[{step}]")
            predictor = predictor + self._slopes(f"strata.slopes[{step}, {{}}]")
            result[stratum] = reached * stats.norm.cdf(-predictor)
            reached = reached * stats.norm.cdf(predictor)
        return result | {self.strata[-1]: reached}

    def outcome(self, stratum, arm):
        cell = self.cell(stratum, arm)
        took_up = {"never_taker": 0, "complier": arm, "always_taker": 1}[stratum]
        stratum = "complier" if "+" in cell else stratum
        predictor = self.value[f"outcome.intercept[{cell}]"] + self._slopes(
            "outcome.slopes[{}]",
            f"outcome.slopes[{stratum}, {{}}]",
            f"outcome.cell_slopes[{cell}, {{}}]",
        )
        predictor = predictor + self._effect("outcome[all]", f"outcome[{stratum}]")
        if self.family == "gaussian":
            return stats.norm(predictor, np.sqrt(self.value[f"outcome.variance[{cell}]"]))
        if self.family == "flexible":
            return self._ordinal(predictor, cell, took_up)
        if self.family == "beta_binomial":
            shapes = self.value[f"outcome.precision[{cell}]"] * expit([predictor, -predictor])
            return stats.betabinom(self.frame["n"].to_numpy(), *shapes)
        if self.family == "poisson":
            return stats.poisson(np.exp(predictor))
        trials = self.frame["n"].to_numpy() if self.family == "binomial" else 1
        return stats.binom(trials, expit(predictor))

    def terms(self):
        """For each stratum, each person's term of the likelihood."""
        arm, uptake, outcome = (self.frame[name].to_numpy() for name in "zdy")
        result = {}
        for stratum, chance in self.chances().items():
            densities = [
                each.pdf(outcome) if self.family == "gaussian" else each.pmf(outcome)
                for each in (self.outcome(stratum, 0), self.outcome(stratum, 1))
            ]
            shown = {"never_taker": 0, "complier": arm, "always_taker": 1}[stratum]
            density = np.where(np.isnan(outcome), 1, np.where(arm, densities[1], densities[0]))
            result[stratum] = chance * density * ((uptake == shown) | np.isnan(uptake))
        return result

    def log_likelihood(self):
        return np.log(sum(self.terms().values())).sum()
