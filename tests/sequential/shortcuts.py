"""From a simulated sequential trial to the objects under test."""

import numpy as np
import staged

from cedcli.config.load import load_settings
from cedcli.designs.sequential.study import SequentialStudy
from cedcli.model.posterior import Posterior
from tests.helpers import scattered


def study_of(config, frame, overrides=None):
    return SequentialStudy(load_settings(config, overrides), frame)


def gaussian_config(scenario):
    config = staged.config(scenario) | {"model": {"family": "gaussian", "slopes": "shared"}}
    for stage in config["data"]["stages"]:
        stage["intermediates"] = dict.fromkeys(stage.get("intermediates", []), "gaussian")
    return config


class AtOnePoint:
    """Many draws of the effects at one value of the parameters, which `named` gives."""

    def __init__(self, study, draws=400):
        self.posterior = posterior = Posterior(study.mixture())
        self.position = scattered(posterior, 1)
        values = posterior.layout.report(posterior.exact.unpack(self.position)[0].values)
        self.named = dict(zip(posterior.layout.names, values[0], strict=True))
        parameters = posterior.exact.unpack(self.position.repeat(draws, axis=0))[0]
        estimands = study.estimands(posterior)
        effects = estimands(parameters, np.random.default_rng(0))[0]
        self.draws = {each.label: effects[:, at] for at, each in enumerate(estimands.effects)}

    def errors(self, label, expected):
        """In Monte Carlo errors, with a floor for single precision."""
        draws = self.draws[label]
        return abs(draws.mean() - expected) / (draws.std() / np.sqrt(len(draws)) + 1e-5)
