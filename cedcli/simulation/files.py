"""One simulated trial, as `ced simulate` writes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from cedcli.designs.effects import Effect
from cedcli.jobs.files import write_new
from cedcli.text import never_a_formula

DATA, TRUTH, CONFIG = "simulated.csv", "truth.csv", "simulated.yaml"


def _as_text(label: object) -> object:
    is_word = isinstance(label, str) and pd.isna(pd.to_numeric(label, errors="coerce"))
    return never_a_formula(str(label)) if is_word else label


def truth_table(truth: dict[Effect, float], reported: list[Effect]) -> pd.DataFrame:
    rows = [(*effect, truth[effect]) for effect in reported if effect in truth]
    return pd.DataFrame(rows, columns=[*Effect._fields, "truth"])


@dataclass(frozen=True, eq=False)
class SimulatedTrial:
    """`cedcli.fit(trial.config, trial.data)` analyses it."""

    data: pd.DataFrame
    truth: pd.DataFrame
    config: dict[str, Any]

    def write(self, folder: Path, *, overwrite: bool) -> None:
        data = self.data.copy()
        for name in data.select_dtypes(exclude="number"):
            data[name] = data[name].map({each: _as_text(each) for each in data[name].unique()})
        config = self.config | {"data": {"path": DATA} | self.config["data"]}
        texts = {
            CONFIG: f"# A SIMULATED trial. Its true effects are in {TRUTH}.\n"
            + yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None),
            DATA: data.to_csv(index=False, float_format="%.12g", lineterminator="\n"),
            TRUTH: self.truth.to_csv(index=False, float_format="%.5g", lineterminator="\n"),
        }
        write_new({folder / k: text.encode() for k, text in texts.items()}, overwrite=overwrite)
