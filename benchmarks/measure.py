"""What a process and its workers cost."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the peak of the largest process
    status: int
    output: str


def process(*arguments: object, allowed: tuple[int, ...] = (0, 3)) -> Cost:
    started = time.perf_counter()
    words = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in allowed:
        raise RuntimeError(output)
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    return Cost(wall, cpu, usage.ru_maxrss / 1024, child.returncode, output)


def command(*arguments: object, allowed: tuple[int, ...] = (0, 3)) -> Cost:
    return process("-m", "cedcli", *arguments, allowed=allowed)
