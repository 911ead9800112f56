"""One group of chains as a task: the steps that it has taken, and those still needed of it."""

from collections.abc import Callable
from typing import NamedTuple

from cedcli.jobs.store import Store
from cedcli.runs import samplers
from cedcli.runs.job import Batch, Order, Result
from cedcli.runs.plan import ROUND, SAMPLING, Step
from cedcli.runs.samplers import Group
from cedcli.runs.unfinished import label
from cedcli.sampling.metric import Metric


class Saved(NamedTuple):
    """What one checkpoint holds."""

    effects: str  # a key for which ones the rounds have
    states: dict[Step, Group]  # the chains after each of these
    rounds: dict[Step, Batch]


RECORDS = (Saved, Step, Batch, *samplers.RECORDS)


class Trail:
    """A step's result is the same whenever it is taken, so a saved one simply stands in for it."""

    def __init__(self, index: int, effects: str = "", store: Store | None = None) -> None:
        self._index, self._effects, self._store = index, effects, store
        self.rounds: dict[Step, Batch] = {}
        self._outdated: dict[Step, Batch] = {}  # with other effects than are now asked for
        self._states: dict[Step, Group] = {}
        self._unsaved, self._label = Saved(effects, {}, {}), ""
        self._spare: list[str] = []  # files that hold no draws
        self._route: list[Step] = []
        self._pending: list[tuple[int, bool]] = []  # places in the route, the last first
        self.left = 0  # iterations

    @property
    def begun(self) -> bool:
        return bool(self._states or self.rounds)

    @property
    def past(self) -> tuple[int, ...]:
        return max((step.past for step in (*self._states, *self.rounds)), key=len, default=())

    @property
    def next_step(self) -> Step | None:
        return self._route[self._pending[-1][0]] if self._pending else None

    def everything(self) -> Saved:
        return Saved(self._effects, self._states, self.rounds)

    def restore(self, saved: Saved) -> None:
        if saved.effects == self._effects:
            self.rounds |= saved.rounds
        else:
            self._outdated |= {k: v for k, v in saved.rounds.items() if v.has_every_position}
        self._states |= saved.states
        self._forget()

    def _forget(self, but: Step | None = None) -> None:
        """Keep the chains at the latest point of warm-up, and wherever the rounds in hand end."""
        newest = max((step for step in self._states if step.stage != SAMPLING), default=None)
        for step in [*self._states]:
            following = step._replace(first=step.stop, iterations=ROUND)
            passed = following in self.rounds or following in self._outdated
            if newest and step != but and (step < newest or (step > newest and passed)):
                del self._states[step]
        if newest and but in (None, newest):  # the draws of an attempt that was given up
            self.rounds = {step: batch for step, batch in self.rounds.items() if step > newest}

    def aim(self, route: list[Step], modes: Callable[[], list[Metric]]) -> None:
        """Work out, from the end back, the least that gives every round of the last attempt."""
        self._route, self._modes, self._pending, needs_state = route, modes, [], False
        for place, step in reversed(list(enumerate(route))):
            wanted = step.stage == SAMPLING and step.past == route[-1].past
            lacking = wanted and step not in self.rounds
            needs_state &= step not in self._states
            needs_state |= lacking and step not in self._outdated
            if needs_state or lacking:
                self._pending.append((place, needs_state))
        self.left = sum(route[place].iterations for place, _ in self._pending)

    @property
    def only_effects(self) -> bool:
        """Whether its next order moves no chain."""
        return not self._pending[-1][1]

    def next_order(self) -> Order | None:
        if (step := self.next_step) is None:
            return None
        if self.only_effects:
            return Order(self._index, step, self._outdated[step])
        place = self._pending[-1][0]
        given = self._states[self._route[place - 1]] if place else self._modes()
        return Order(self._index, step, given)

    def record(self, result: Result) -> None:
        place, _ = self._pending.pop()
        step = self._route[place]
        self.left -= step.iterations
        if result.batch:
            self.rounds[step] = self._unsaved.rounds[step] = result.batch
            self._outdated.pop(step, None)
        if result.state:
            self._states[step] = self._unsaved.states[step] = result.state
            self._forget(but=step)
            for gone in self._unsaved.states.keys() - self._states.keys():
                del self._unsaved.states[gone]
        count = step.stop
        if step.stage != SAMPLING:
            own = (each for each in self._route[: place + 1] if each.past == step.past)
            count = sum(each.iterations for each in own)
        self._label = label(step.attempt, count, sampling=step.stage == SAMPLING)

    def save(self) -> None:
        if not (self._store and self._label):
            return
        self._store.write(self._index, self._label, self._unsaved)
        if not self._unsaved.rounds:
            self._spare.append(self._label)
            if len(self._spare) > 2:  # one stays behind the newest, in case that is damaged
                self._store.file(self._index, self._spare.pop(0)).unlink(missing_ok=True)
        self._unsaved, self._label = Saved(self._effects, {}, {}), ""
