"""The study for a config's design."""

import pandas as pd

from cedcli.config.load import Settings
from cedcli.designs.encouragement.study import EncouragementStudy
from cedcli.designs.sequential.study import SequentialStudy
from cedcli.designs.study import Study


def read_design(settings: Settings, frame: pd.DataFrame | None) -> Study:
    design = SequentialStudy if settings.config.design == "sequential" else EncouragementStudy
    return design(settings, frame)
