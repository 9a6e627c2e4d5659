"""From the tables of a model file to dense, checked arrays."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from streamer.engine.schema import MAX_STATES, ModelFile
from streamer.errors import ModelError
from streamer.jit.arrays import Floats, Ints

SUM_TOLERANCE = 1e-6


class Names:
    """Distinct names in order, such as a model's states or symbols."""

    def __init__(self, names: Sequence[str], place: str) -> None:
        self.names = names
        self.place = place
        self.indices = {name: index for index, name in enumerate(names)}
        if len(self.indices) < len(names):
            raise ModelError(f"{place}: {Counter(names).most_common(1)[0][0]!r} is given twice")

    def index(self, name: str, place: str) -> int:
        if name not in self.indices:
            raise ModelError(f"{place}: {name!r} is not in {self.place}")
        return self.indices[name]

    def ordered(self, items: Sequence[Any] | Mapping[str, Any], place: str, absent: Any) -> list[Any]:
        """One item for each name, from a list of them all or a mapping of some."""
        if isinstance(items, Mapping):
            result = [absent] * len(self.names)
            for name, item in items.items():
                result[self.index(name, place)] = item
            return result
        if len(items) != len(self.names):
            raise ModelError(f"{place}: has {len(items)} entries, but {self.place} has {len(self.names)}")
        return list(items)

    def vector(self, items: Sequence[float] | Mapping[str, float], place: str) -> Floats:
        if not isinstance(items, Mapping):
            return np.array(self.ordered(items, place, 0.0), dtype=float)
        vector = np.zeros(len(self.names))  # a row of transitions names few of the states
        for name, item in items.items():
            vector[self.index(name, place)] = item
        return vector

    def matrix(self, rows: Sequence[Any] | Mapping[str, Any], columns: "Names", place: str) -> Floats:
        named = zip(self.names, self.ordered(rows, place, {}), strict=True)
        return np.array([columns.vector(row, f"{place}, row of state {name!r}") for name, row in named])

    def check_sums(self, sums: Floats, place: str) -> None:
        for row in np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE).tolist():
            raise ModelError(
                f"{place}, row {row} (state {self.names[row]!r}): sums to {sums[row]:.9g}, not 1"
            )


class ModelExpansion:
    """The states as the file names them, and as they stand once each run is expanded."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.written = Names(file.states, "states")
        lengths = np.ones(len(file.states), dtype=np.int64)
        for name, run in file.runs.items():
            lengths[self.written.index(name, "runs")] = run.steps
        if lengths.sum() > MAX_STATES:
            raise ModelError(f"runs: expand to {lengths.sum()} states, over the limit of {MAX_STATES}")
        self.origin = np.repeat(np.arange(len(lengths)), lengths)  # the written state of each state
        self.first = np.cumsum(lengths) - lengths  # the first state of each written state
        self.states = tuple(
            f"{name}.{step + 1}" if name in file.runs else name
            for name, length in zip(file.states, lengths, strict=True)
            for step in range(length)
        )
        Names(self.states, "states")

    def members(self, names: Iterable[str], place: str) -> Ints:
        return np.flatnonzero(np.isin(self.origin, [self.written.index(name, place) for name in names]))

    def start(self) -> Floats:
        start = np.zeros(len(self.states))
        start[self.first] = self.written.vector(self.file.start, "start")
        if abs(start.sum() - 1) > SUM_TOLERANCE:
            raise ModelError(f"start: sums to {start.sum():.9g}, not 1")
        return start

    def transitions_and_exit(self) -> tuple[Floats, Floats | None]:
        written = self.written.matrix(self.file.transitions, self.written, "transitions")
        exit_ = None if self.file.exit is None else self.written.vector(self.file.exit, "exit")
        if exit_ is None:
            self.written.check_sums(written.sum(axis=1), "transitions")
        else:
            self.written.check_sums(written.sum(axis=1) + exit_, "transitions with exit")

        transitions = np.zeros((len(self.states), len(self.states)))
        transitions[:, self.first] = written[self.origin]
        for name, run in self.file.runs.items():
            chain = self.members([name], "runs")
            then = self.first[self.written.index(run.then, f"runs.{name}.then")]
            going_on = transitions[chain, chain[0]]
            transitions[chain, chain[0]] = 0
            transitions[chain, np.r_[chain[1:], then]] += going_on
        return transitions, None if exit_ is None else exit_[self.origin]
