"""However a fit is cut up, its draws are the same, and no step is taken twice."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import staged

import cedcli
from cedcli.jobs import crew, files
from cedcli.runs import fitting, identity, job, repeat
from cedcli.runs.job import Batch, Job
from cedcli.runs.plan import SAMPLING
from tests.helpers import QUICK, config_for, results, simulate

CONFIG, FRAME, FOLDER = config_for(covariates=["age"]), simulate(people=120), Path("results/run")
LONGER = {"mcmc.draws": 120}
OTHER_EFFECTS = {"assumptions.homogeneity": "4b", "estimands.population": ["super", "finite"]}


class Steps:
    """Counts the steps that move chains, and can interrupt."""

    def __init__(self, monkeypatch):
        self.taken, self._left, run = [], -1, Job.run

        def counted(job, order):
            self._left -= 1
            if self._left == -1:
                raise KeyboardInterrupt
            self.taken += [order[:2]] * (not isinstance(order.given, Batch))
            return run(job, order)

        monkeypatch.setattr(Job, "run", counted)

    @contextlib.contextmanager
    def only(self, count):
        self._left = count
        with pytest.raises(KeyboardInterrupt):
            yield

    def since(self):
        taken, self.taken = self.taken, []
        return taken


@pytest.fixture
def steps(monkeypatch):
    return Steps(monkeypatch)


def shard(part, config=CONFIG, frame=FRAME, overrides=None, **options):
    overrides, options = QUICK | (overrides or {}), {"workers": 1, "quiet": True} | options
    cedcli.fit_shard(config, frame, shard=part, overrides=overrides, **options)


@pytest.mark.parametrize(
    ("config", "frame", "overrides"),
    [
        (CONFIG, FRAME, {"mcmc.warmup": 200, "mcmc.draws": 70, **OTHER_EFFECTS}),
        (
            config_for(covariates=[]),
            FRAME,
            {"mcmc.sampler": "gibbs", "mcmc.warmup": 10, "mcmc.draws": 8},
        ),
        (staged.config(staged.Scenario()), staged.simulate(staged.Scenario(), 300, 1), {}),
    ],
    ids=["hmc", "gibbs", "sequential"],
)
def test_a_fit_that_is_stopped_again_and_again(
    config, frame, overrides, quick_fit, steps, monkeypatch
):
    if "mcmc.sampler" in overrides:
        monkeypatch.setattr("cedcli.runs.plan.WARM_UP_ROUND", 2)
    whole = results(quick_fit(config, frame, overrides, output="whole").folder)
    undisturbed = steps.since()
    for count in (3, 6, 4):
        with steps.only(count):
            quick_fit(config, frame, overrides)
    assert results(quick_fit(config, frame, overrides).folder) == whole
    assert sorted(steps.since()) == sorted(undisturbed)
    assert not (FOLDER / "checkpoints").exists()


def test_shards_in_any_order_and_a_fit_that_does_the_rest(quick_fit, steps, monkeypatch):
    monkeypatch.setattr("cedcli.runs.fitting.allotted_cpus", lambda: 1)
    overrides = {"mcmc.chains": 50, "mcmc.warmup": 10, "mcmc.draws": 10}
    whole = results(quick_fit(CONFIG, FRAME, overrides, output="whole").folder)
    undisturbed = steps.since()
    for part in ("3/3", "5/5", "1/3", "3/3", "1/4"):
        shard(part, overrides=overrides)
    by_shards = steps.since()
    assert {group for group, _ in by_shards} == {0, 2, 3}
    with pytest.raises(cedcli.InputError, match="groups 1, 3, 4 of 4: 10 of 10 planned draws"):
        cedcli.summarize()
    assert results(quick_fit(CONFIG, FRAME, overrides).folder) == whole
    assert sorted(by_shards + steps.since()) == sorted(undisturbed)


def test_a_run_that_adapts_again_and_runs_on_makes_the_same_choices(quick_fit, steps, monkeypatch):
    run_step = Job.run

    def diverging_at_first(job, order):
        result = run_step(job, order)
        if result.batch and not order.step.past:
            result.batch.statistics["diverging"][:] = True
        return result

    monkeypatch.setattr(Job, "run", diverging_at_first)
    config, overrides = config_for(clustered=False, covariates=[]), {"mcmc.draws": None}
    overrides |= {"mcmc.max_draws": 420, "mcmc.target_ess": 500}
    whole = quick_fit(config, FRAME, overrides, output="whole")
    assert (whole.record["sampling"]["warmup"], whole.record["sampling"]["draws"]) == (120, 420)
    undisturbed = steps.since()
    shard("2/2", config, overrides=overrides)
    for count in (12, 20, 2):
        with steps.only(count):
            quick_fit(config, FRAME, overrides)
    assert results(quick_fit(config, FRAME, overrides).folder) == results("whole")
    assert sorted(steps.since()) == sorted(undisturbed)
    run = quick_fit(config, FRAME, overrides | OTHER_EFFECTS)
    assert run.parameters.equals(whole.parameters) and not steps.since()


def test_more_draws_go_on_from_the_last_whole_round(quick_fit, steps):
    whole = results(quick_fit(CONFIG, FRAME, LONGER, output="whole").folder)
    quick_fit(CONFIG, FRAME, {"mcmc.draws": 70})
    shutil.move(FOLDER, "moved")
    steps.since()
    shard("2/2", overrides=LONGER, output="moved")
    assert results(quick_fit(CONFIG, FRAME, LONGER, output="moved").folder) == whole
    assert [(step.stage, step.first) for _, step in steps.since()] == [(5, 50), (5, 100)] * 2


@pytest.mark.parametrize("thinned", [False, True])
def test_other_effects_move_no_chain_unless_draws_were_thinned(
    thinned, quick_fit, steps, monkeypatch
):
    if thinned:
        monkeypatch.setattr(job, "MOST_CLUSTER_EFFECTS", 20_000)
    whole = results(quick_fit(CONFIG, FRAME, LONGER | OTHER_EFFECTS, output="whole").folder)
    assert results(quick_fit(CONFIG, FRAME, LONGER).folder) != whole
    steps.since()
    with steps.only(3):
        quick_fit(CONFIG, FRAME, LONGER | OTHER_EFFECTS)
    assert results(quick_fit(CONFIG, FRAME, LONGER | OTHER_EFFECTS).folder) == whole
    assert [step.stage for _, step in steps.since()] == [SAMPLING] * 6 * thinned


def test_a_damaged_checkpoint_costs_only_its_own_work(quick_fit, steps, monkeypatch):
    monkeypatch.setattr(crew, "SAVE_EVERY", 0)
    whole = results(quick_fit(CONFIG, FRAME, LONGER, output="whole").folder)
    for part in ("1/2", "2/2"):
        shard(part, overrides=LONGER)
    (store,) = FOLDER.glob("checkpoints/*")
    cut, flipped = (
        store / f"task-{n}.attempt0-drawn0000{at}.npz" for n, at in ((0, 100), (1, 120))
    )
    cut.write_bytes(cut.read_bytes()[:-100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    shutil.copy(store / "task-0.attempt0-drawn0000050.npz", store / "task-1.stray.npz")
    (store / "manifest.json").write_text("{")
    steps.since()
    with pytest.warns(UserWarning) as caught:
        cedcli.fit(CONFIG, FRAME, overrides=QUICK | LONGER, workers=1, quiet=True)
    said = " ".join(str(each.message) for each in caught)
    assert all(f"{path} is truncated or damaged" in said for path in (cut, flipped))
    assert "stray.npz belongs to another run" in said
    assert [(group, step.first) for group, step in steps.since()] == [(0, 50), (1, 100)]
    assert results(FOLDER) == whole


def test_shards_that_do_not_belong_together_are_refused_and_kept(quick_fit, steps, monkeypatch):
    shard("1/2")
    changed = FRAME.assign(age=FRAME["age"].shift(fill_value=30))
    with pytest.raises(cedcli.InputError, match=r"unfinished work(.|\n)*the data have changed"):
        shard("2/2", frame=changed)
    with pytest.raises(cedcli.InputError, match=r"mcmc\.seed was 20160601 and is now 2"):
        quick_fit(CONFIG, FRAME, {"mcmc.seed": 2})
    with monkeypatch.context() as patch, pytest.raises(cedcli.InputError, match="this is ced 9"):
        for module in (identity, repeat):
            patch.setattr(module, "software", lambda: "ced 9")
        quick_fit(CONFIG, FRAME)
    steps.since()
    quick_fit(CONFIG, FRAME)
    assert {group for group, _ in steps.since()} == {1}


def test_a_failed_overwrite_loses_neither_run(quick_fit, steps, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "")

    before = results(quick_fit(CONFIG, FRAME).folder)
    (FOLDER / "checkpoints").mkdir()
    (FOLDER / "checkpoints" / "mine.txt").touch()
    with monkeypatch.context() as patch, pytest.raises(cedcli.StoppedError, match="No space left"):
        patch.setattr(fitting, "write_record", full_disk)
        quick_fit(CONFIG, FRAME, {"mcmc.seed": 2}, overwrite=True)
    with pytest.warns(UserWarning, match="These tables are from the fit before it"):
        assert results(quick_fit(CONFIG, FRAME).folder) == before
    steps.since()
    assert results(quick_fit(CONFIG, FRAME, {"mcmc.seed": 2}, overwrite=True).folder) != before
    assert not steps.since()
    assert [path.name for path in FOLDER.glob("checkpoints/*")] == ["mine.txt"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_kill_while_the_files_move_into_place_mixes_no_two_runs(quick_fit, monkeypatch):
    old = quick_fit(CONFIG, FRAME)
    with monkeypatch.context() as patch:
        patch.setattr(files, "settle", lambda _: None)
        new = quick_fit(CONFIG, FRAME, {"mcmc.seed": 2}, overwrite=True)
    (FOLDER / files.WRITTEN / "effects.csv").replace(FOLDER / "effects.csv")
    seen = cedcli.load_run()
    assert seen.effects.equals(new.effects) and not seen.parameters.equals(old.parameters)
    assert seen.record["config"]["mcmc"]["seed"] == 2
    assert quick_fit(CONFIG, FRAME, {"mcmc.seed": 2}).parameters.equals(new.parameters)
    assert not (FOLDER / files.WRITTEN).exists()
    assert "tree.json" in np.load(FOLDER / "chains.npz", allow_pickle=False)


def test_summarize_says_how_far_a_warm_up_is(quick_fit, steps):
    with steps.only(5):
        quick_fit(CONFIG, FRAME)
    with pytest.raises(cedcli.InputError, match=r"1 of 2: 9 of 40 warm-up.*\n.*2 of 2: 3 of 40"):
        cedcli.load_run(FOLDER)
