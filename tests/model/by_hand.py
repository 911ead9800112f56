"""The model written out person by person, from the reported parameters in the user's units."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit

from tests.model.in_scipy import EXTRA, Ordered, frozen, log_density, restricted_mean

UPTAKE = {"never_taker": (0, 0), "complier": (0, 1), "always_taker": (1, 1), "defier": (1, 0)}


class ByHand:
    def __init__(self, posterior, position, frame, link=None):
        values = posterior.exact.unpack(position[None])[0].values
        self.value = dict(
            zip(posterior.layout.names, posterior.layout.report(values)[0], strict=True)
        )
        names = [each.name for each in posterior.layout.sets]
        self.effects = dict(zip(names, posterior.cluster_effects(position[None])[0], strict=True))
        self.cluster, self.frame = posterior.mixture.cluster, frame
        self.strata, self.fitted = posterior.mixture.strata, posterior.mixture.responses[0].family
        self.family, self.link = self.fitted.name, link or self.fitted.links[0]
        self.size = frame["n"].to_numpy() if "binomial" in self.family else 1
        age, male, size = (frame[name].to_numpy() for name in ("age", "male", "n"))
        self.columns = {
            "age": age,
            "male": male,
            "age:male": (age - age.mean()) * (male - male.mean()),
            "log(n)": np.log(size / size.mean()),
            "age<40": age < 40,
            "age>=40": age >= 40,
        }

    def _slopes(self, *patterns):
        return sum(
            self.value.get(pattern.format(name), 0) * column
            for pattern in set(patterns)
            for name, column in self.columns.items()
        )

    def _effect(self, part, key):
        centred = {f", {name}": each - each.mean() for name, each in self.columns.items()}
        return sum(
            self.effects[name][self.cluster] * column
            for label, column in {"": 1, **centred}.items()
            if (name := f"{part}[{key}{label}]") in self.effects
        )

    def _regression(self, part, stratum, arm):
        """Its name, and its predictor."""
        start = f"{part}.intercept["
        names = [name[len(start) : -1] for name in self.value if name.startswith(start)]
        (cell,) = (n for n in names if {stratum, f"{stratum}({arm})"} & {*n.split(" + ")})
        if "+" in cell:
            stratum = "defier" if "defier" in cell else "complier"
        predictor = self.value[f"{start}{cell}]"] + self._slopes(
            f"{part}.slopes[{{}}]",
            f"{part}.slopes[{stratum}, {{}}]",
            f"{part}.slopes[{cell}, {{}}]",
            f"{part}.cell_slopes[{cell}, {{}}]",
        )
        return cell, predictor + self._effect(part, "all") + self._effect(part, stratum)

    def _ordered(self, predictor, cell, took_up):
        observed, starts = self.frame["y"].dropna().to_numpy(), self.fitted.bins.starts
        pooled = logit(starts[1:] / len(observed))
        shape = "all" if self.family == "ordinal" else f"with{'' if took_up else 'out'} uptake"
        widths = [self.value[f"outcome.width[{shape}, bin {k}]"] for k in range(2, len(starts))]
        cuts = np.r_[0, np.cumsum(np.diff(pooled) * widths)]
        cuts = (cuts - cuts[np.abs(pooled).argmin()]) / self.value.get(f"outcome.scale[{cell}]", 1)
        tops = np.sort(observed)[starts[1:] - 1]
        means = pd.Series(observed).groupby((observed[:, None] > tops).sum(axis=1)).mean()
        return Ordered(predictor, cuts, tops, means.to_numpy())

    def chances(self):
        reached, result = 1.0, {}
        for stratum in self.strata[:-1]:
            step = f"beyond_{stratum}"
            predictor = self.value[f"strata.intercept[{step}]"] + self._effect("strata", step)
            predictor = predictor + self._slopes(f"strata.slopes[{step}, {{}}]")
            result[stratum] = reached * stats.norm.cdf(-predictor)
            reached = reached * stats.norm.cdf(predictor)
        return result | {self.strata[-1]: reached}

    def outcome(self, stratum, arm):
        cell, predictor = self._regression("outcome", stratum, arm)
        if self.family in ("flexible", "ordinal"):
            return self._ordered(predictor, cell, UPTAKE[stratum][arm])
        extra = self.value.get(f"outcome.{EXTRA.get(self.family)}[{cell}]")
        return frozen(self.family, self.link, predictor, self.size, extra)

    def mean(self, stratum, arm):
        outcome = self.outcome(stratum, arm)
        if self.fitted.censored:
            return restricted_mean(outcome, self.fitted._horizon)
        return outcome.mean() / self.size

    def _density(self, stratum, arm):
        outcome, censored = self.frame["y"].to_numpy(), self.frame.get("died", 1) == 0
        missing = np.isnan(outcome)
        density = np.exp(log_density(self.outcome(stratum, arm), outcome, censored))
        if not any(name.startswith("recorded") for name in self.value):
            return np.where(missing, 1, density)
        recorded = stats.logistic.cdf(self._regression("recorded", stratum, arm)[1])
        return np.where(missing, 1 - recorded, recorded * density)

    def terms(self):
        """For each stratum, each person's term of the likelihood."""
        arm, uptake = (self.frame[name].to_numpy() for name in "zd")
        result = {}
        for stratum, chance in self.chances().items():
            density = np.where(arm, self._density(stratum, 1), self._density(stratum, 0))
            fits = (uptake == np.array(UPTAKE[stratum])[arm]) | np.isnan(uptake)
            result[stratum] = chance * density * fits
        return result

    def log_likelihood(self):
        return np.log(sum(self.terms().values())).sum()
