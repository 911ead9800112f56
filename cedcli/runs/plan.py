"""How many chains, in which groups, for how long: from config and data, never the machine."""

from dataclasses import dataclass
from typing import NamedTuple

from cedcli.config.schema import Mcmc
from cedcli.errors import InputError

ROUND = 50  # iterations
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


@dataclass(frozen=True)
class Plan:
    groups: tuple[int, ...]  # chains in each
    warmup: int
    first_draws: int  # for each chain, before the first look at convergence
    most_draws: int
    target_ess: int
    fixed_length: bool

    @property
    def chains(self) -> int:
        return sum(self.groups)

    def round_up(self, draws: float) -> int:
        return min(-int(-draws // ROUND) * ROUND, self.most_draws)


def make_plan(
    mcmc: Mcmc, group_size: int, columns: int, at_least: int = 0, lengths: Lengths = USUAL
) -> Plan:
    """`columns` numbers are stored for each draw; each chain gets `at_least` so many draws."""
    chains = mcmc.chains or 2 * group_size
    count = max(2, -(-chains // group_size))
    groups = tuple(len(range(index, chains, count)) for index in range(count))
    warmup = mcmc.warmup or lengths.warmup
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
