"""The fit that every departure is set against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cedcli.departures.points import Point, Rows, rows_of
from cedcli.designs.effects import Draws, Effect, focal
from cedcli.designs.study import Study
from cedcli.runs.folder import Run


@dataclass
class MainFit:
    study: Study
    frame: pd.DataFrame | None  # if the data came as one
    run: Run

    @cached_property
    def rows(self) -> dict[Effect, Any]:
        """Less any that the verdict withheld."""
        return {effect: row for effect, row in self.run.rows.items() if pd.notna(row.mean)}

    @cached_property
    def draws(self) -> Draws:
        return dict(zip(self.run.keys, np.moveaxis(self.run.draws(), 2, 0), strict=True))

    @cached_property
    def focal(self) -> list[Effect]:
        return [effect for effect in focal(self.run.keys) if effect in self.rows]

    @property
    def assumptions(self) -> dict[str, Any]:
        """As the data settled them."""
        return self.run.record["config"]["assumptions"]

    @property
    def populations(self) -> list[str]:
        return self.run.record["config"]["estimands"]["population"]

    @property
    def interval(self) -> float:
        return self.study.config.estimands.interval

    def share(self, stratum: str) -> float:
        row = self.rows.get(Effect("share", stratum, "", self.populations[0]))
        return row.mean if row else np.nan

    def rows_of(self, point: Point, draws: Draws, method: str, **options: Any) -> Rows:
        """For draws that are this fit's, moved or weighted, and so are worth as many."""
        ess = {effect: row.ess_bulk for effect, row in self.rows.items()}
        typical = np.nanmedian([*ess.values()])
        ess = {effect: typical if np.isnan(own) else own for effect, own in ess.items()}
        return rows_of(point, draws, ess, self.interval, method, **options)
