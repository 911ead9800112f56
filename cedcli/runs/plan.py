"""How many chains, in which groups, for how long: from config and data, never the machine."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedcli.config.schema import Mcmc
from cedcli.errors import InputError
from cedcli.sampling.adaptation import WINDOWS
from cedcli.sampling.convergence import RHAT_LIMIT

ROUND = 50  # iterations
WARM_UP_ROUND = 60  # the longest window of the usual warm-up
START, SAMPLING = -1, len(WINDOWS)  # the stages before and after the windows
WARM_UP_DRAWS = 1600  # of a group's chains together; more teach the metric little
DEFAULT_TARGET_ESS = 1000
FIXED_LENGTH_ESS = 400  # asked of a run whose length was given, and its target not
MOST_STORED = 250_000_000  # numbers: 2 GB


class Lengths(NamedTuple):
    warmup: int
    draws: int  # R-hat seldom gets below its limit in shorter chains, however many there are


USUAL = Lengths(warmup=150, draws=250)
NEARLY_NORMAL = Lengths(warmup=80, draws=200)  # its first metric, from the mode, is almost right


class Attempt(NamedTuple):
    acceptance: float
    warmup_multiple: int


# Each later attempt adapts again, for longer and with smaller steps, and discards earlier draws.
ATTEMPTS = (Attempt(0.9, 1), Attempt(0.97, 2), Attempt(0.993, 4))


class Step(NamedTuple):
    """A round of one group's iterations. Steps sort in the order in which they are taken."""

    past: tuple[int, ...]  # how many draws each earlier attempt had when it was given up
    stage: int
    first: int
    iterations: int

    @property
    def attempt(self) -> int:
        return len(self.past)

    @property
    def stop(self) -> int:
        return self.first + self.iterations


@dataclass(frozen=True)
class Plan:
    groups: tuple[int, ...]  # chains in each
    warmup: int
    first_draws: int  # for each chain, before the first look at convergence
    most_draws: int
    target_ess: int
    fixed_length: bool
    rhat_limit: float = RHAT_LIMIT
    judged: int | None = None  # how many of the first quantities must converge, if not all

    @property
    def chains(self) -> int:
        return sum(self.groups)

    def round_up(self, draws: float) -> int:
        return min(-int(-draws // ROUND) * ROUND, self.most_draws)

    def windows(self, attempt: int) -> list[int]:
        """Their lengths."""
        shares = np.cumsum([0] + [window.share for window in WINDOWS])
        ends = np.round(shares * ATTEMPTS[attempt].warmup_multiple * self.warmup)
        return np.diff(ends).astype(int).tolist()

    def route(self, past: tuple[int, ...], draws: int) -> list[Step]:
        """Every step from the start to so many draws."""
        steps = [Step((), START, 0, 0)]
        for attempt, count in enumerate((*past, draws)):
            for stage, length in enumerate([*self.windows(attempt), count]):
                size = ROUND if stage == SAMPLING else WARM_UP_ROUND
                steps += [
                    Step(past[:attempt], stage, first, min(size, length - first))
                    for first in range(0, length, size)
                ]
        return steps


def make_plan(
    mcmc: Mcmc, group_size: int, columns: int, at_least: int = 0, lengths: Lengths = USUAL
) -> Plan:
    """`columns` numbers are stored for each draw; each chain gets `at_least` so many draws."""
    chains = mcmc.chains or 2 * group_size
    count = max(2, -(-chains // group_size))
    groups = tuple(len(range(index, chains, count)) for index in range(count))
    warmup = mcmc.warmup or min(lengths.warmup, WARM_UP_DRAWS // groups[0])
    room = MOST_STORED // (chains * columns)
    for key, asked in (("draws", mcmc.draws), ("max_draws", mcmc.max_draws)):
        if asked and asked > room:
            raise InputError(
                f"mcmc.{key}: {chains} chains of {asked:,} draws of {columns:,} quantities would "
                f"not fit in the limit of {MOST_STORED:,} numbers. Ask for at most {room:,}."
            )
    if mcmc.draws:
        return Plan(
            groups, warmup, mcmc.draws, mcmc.draws, mcmc.target_ess or FIXED_LENGTH_ESS, True
        )
    target = mcmc.target_ess or DEFAULT_TARGET_ESS
    if target > chains * room and not mcmc.max_draws:
        raise InputError(
            f"mcmc.target_ess: {target:,} is out of reach, since at most {chains * room:,} draws "
            f"of {columns:,} quantities fit in the limit of {MOST_STORED:,} numbers."
        )
    generous = max(100 * target // chains, 10_000)
    most = mcmc.max_draws or min(max(generous, at_least), room)
    first = max(lengths.draws, at_least, 3 * target // (2 * chains * ROUND) * ROUND)
    return Plan(groups, warmup, min(first, most), most, target, False)
