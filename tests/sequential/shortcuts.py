"""From a simulated sequential trial to the objects under test."""

import staged

from cedcli.config.load import load_settings
from cedcli.designs.sequential.study import SequentialStudy


def study_of(config, frame, overrides=None):
    return SequentialStudy(load_settings(config, overrides), frame)


def gaussian_config(scenario):
    config = staged.config(scenario) | {"model": {"family": "gaussian", "slopes": "shared"}}
    for stage in config["data"]["stages"]:
        stage["intermediates"] = dict.fromkeys(stage.get("intermediates", []), "gaussian")
    return config
