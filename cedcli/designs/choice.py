"""The study for a config's design."""

import warnings

import pandas as pd

from cedcli.config.load import Settings
from cedcli.config.relevance import check_relevance
from cedcli.designs.encouragement.study import EncouragementStudy
from cedcli.designs.sequential.study import SequentialStudy
from cedcli.designs.study import Study


def read_design(settings: Settings, frame: pd.DataFrame | None) -> Study:
    design = SequentialStudy if settings.config.design == "sequential" else EncouragementStudy
    return design(settings, frame)


def read_study(settings: Settings, frame: pd.DataFrame | None) -> Study:
    """Also refuses keys that could change nothing for these data."""
    study = read_design(settings, frame)
    for note in check_relevance(settings, study.found()):
        warnings.warn(note, stacklevel=3)
    return study
