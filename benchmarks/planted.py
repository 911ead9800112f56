"""A planted bug, which rank calibration must catch.

    python benchmarks/planted.py calibrate CONFIG --ranks ...

It is the slip in section 8 of Zeng (2021): people's strata are drawn without their outcomes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

from cedcli.cli.main import app
from cedcli.model.populations import draw_strata


def _without_outcomes(posterior, parameters, generator):
    blind = [replace(block, responses=()) for block in posterior.exact.blocks]
    with patch.object(posterior.exact, "blocks", blind):
        return draw_strata(posterior, parameters, generator)


@contextmanager
def zeng_slip() -> Iterator[None]:
    with (
        patch("cedcli.designs.estimands.draw_strata", _without_outcomes),
        patch("cedcli.gibbs.group.draw_strata", _without_outcomes),
    ):
        yield


if __name__ == "__main__":
    with zeng_slip():
        app(prog_name="ced")
