import os
from pathlib import Path

import pytest

import cedcli
from cedcli.jobs import allotment
from cedcli.jobs.shard import Shard
from tests.helpers import QUICK, config_for, simulate


@pytest.fixture
def node(monkeypatch):
    """A simulated one with 24 CPUs. Returns a function that writes its control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(24), raising=False)
    monkeypatch.setattr(allotment, "MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(allotment, "CONTROL_GROUPS", Path("groups"))
    for name in (*allotment.CPU_VARIABLES, "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)

    def write(membership, files):
        Path("membership").write_text(membership)
        for name, text in files.items():
            Path("groups", name).parent.mkdir(parents=True, exist_ok=True)
            Path("groups", name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("variables", "cpus"),
    [
        ({}, 24),
        ({"NSLOTS": "1"}, 1),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_CPUS_PER_TASK": "4"}, 4),
        ({"NCPUS": "48"}, 24),
        ({"NCPUS": "", "PBS_NUM_PPN": "0", "NSLOTS": "two"}, 24),
    ],
)
def test_a_scheduler_that_does_not_bind_is_still_heeded(variables, cpus, node, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert allotment.allotted_cpus() == cpus


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step\n",
            {"job/cpu.max": "250000 100000", "job/memory.max": "5000000"}
            | {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"},
        ),
        (
            "4:memory:/job\n2:cpu,cpuacct:/job\n1:name=systemd:/\n",
            {"cpu,cpuacct/job/cpu.cfs_quota_us": "3", "cpu,cpuacct/job/cpu.cfs_period_us": "1"}
            | {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
            | {"memory/job/memory.limit_in_bytes": "5000000"},
        ),
    ],
)
def test_control_groups_of_both_versions(membership, files, node):
    node(membership, files)
    assert (allotment.allotted_cpus(), allotment.allotted_memory()) == (3, 5_000_000)


def test_it_says_when_the_chains_cannot_use_the_cpus(node, capsys):
    cedcli.fit_shard(config_for(), simulate(), shard="1/2", overrides=QUICK)
    assert "can use only 1 of its 24" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:age has -4")
@pytest.mark.parametrize(
    ("megabytes", "people", "overrides", "message"),
    [
        (1000, 240, {"mcmc.chains": 32, "mcmc.draws": 80_000}, r"This fit needs at least 2\.\d GB"),
        (200, 60_000, {"data.categorical": "age"}, "60,000 people and 8. or more covariate"),
        (170, 60_000, {"estimands.subgroups": "n", "model.family": "flexible"}, "This fit needs"),
    ],
)
def test_what_could_not_fit_in_memory_is_refused_before_it_starts(
    megabytes, people, overrides, message, monkeypatch
):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", str(megabytes))
    with pytest.raises(cedcli.InputError, match=message):
        cedcli.fit(config_for(), simulate(people=people).round(), overrides=overrides, quiet=True)
    assert not Path("results").exists()


@pytest.mark.parametrize("text", ["0/4", "5/4", "2", "/4", "-1/4", "1/0", "one/two"])
def test_a_shard_is_numbered_from_1(text):
    with pytest.raises(cedcli.InputError, match="K from 1 to N"):
        Shard.parse(text)
