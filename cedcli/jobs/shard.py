"""One job's part of a run's tasks."""

import re
from typing import NamedTuple

from cedcli.errors import InputError


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(
                f"--shard {text}: write K/N, with K from 1 to N, as in --shard 2/4. Number the "
                "job array from 1."
            )
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def tasks(self, count: int) -> range:
        return range(self.number - 1, count, self.of)


WHOLE = Shard(1, 1)
