"""The CPUs and the memory that this job was given, which may be a small part of the machine's."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cedcli.errors import InputError

# Slurm, SGE, PBS Pro, Torque and LSF. Not every site ties a job to the CPUs that it grants.
CPU_VARIABLES = (
    *("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"),
    *("NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC"),
)
THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)
MEMBERSHIP, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def one_blas_thread() -> None:
    """Before NumPy is imported, which is when its BLAS starts a thread for every CPU it sees."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))


def _variable(name: str) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def _control_group_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's group and for each one above it."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            for path in (Path(group), *Path(group).parents):
                place = CONTROL_GROUPS / controllers / path.relative_to("/")
                # A file that is absent, or says "max", sets no limit.
                with contextlib.suppress(OSError, ValueError):
                    yield [int(word) for n in names for word in (place / n).read_text().split()]


def allotted_cpus() -> int:
    counts = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    counts += map(_variable, CPU_VARIABLES)
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        counts += [math.ceil(time / span) for time, span in _control_group_limits("cpu", *names)]
    return min(count for count in counts if count > 0)


def allotted_memory() -> float:
    """In bytes."""
    sizes = [math.inf, 2**20 * _variable("SLURM_MEM_PER_NODE")]
    sizes.append(2**20 * _variable("SLURM_MEM_PER_CPU") * _variable("SLURM_CPUS_ON_NODE"))
    for name in ("memory.max", "memory.limit_in_bytes"):
        sizes += [size for (size,) in _control_group_limits("memory", name)]
    if sys.platform != "win32":
        import resource

        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(size for size in sizes if size > 0)


def gigabytes(size: float) -> str:
    return f"{size / 2**30:,.{1 if size > 2**30 else 2}f} GB"


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """A refusal now, in place of a kill without a message later."""
    if size > (allotted := allotted_memory()):
        raise InputError(
            f"{purpose} needs at least {gigabytes(size)} of memory, and this job may use "
            f"{gigabytes(allotted)}. Ask for more (in Slurm, with --mem), or {remedy}."
        )
