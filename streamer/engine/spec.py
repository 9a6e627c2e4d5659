"""A checked model as arrays: all that other packages read of one."""

import hashlib
import json
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamer.engine.emissions import Categorical, Emissions
from streamer.engine.forward import Edges
from streamer.engine.phases import Phases
from streamer.engine.schema import Alerts, Reports
from streamer.jit.arrays import Floats
from streamer.verdicts.normal import Normal


class Transitions(NamedTuple):
    """The entries of a transition matrix that are not zero, by source and then by target."""

    sources: NDArray[np.int16]
    targets: NDArray[np.int16]
    probabilities: Floats  # P(next state = target | state now = source)

    @classmethod
    def of(cls, matrix: Floats) -> "Transitions":
        sources, targets = (np.ascontiguousarray(ends, dtype=np.int16) for ends in np.nonzero(matrix))
        return cls(sources, targets, matrix[sources, targets])

    def dense(self, states: int) -> Floats:
        matrix = np.zeros((states, states))
        matrix[self.sources, self.targets] = self.probabilities
        return matrix


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """It refers to neither the file nor a dense matrix, so a device's model takes little memory."""

    states: tuple[str, ...]
    start: Floats  # P(first state = j)
    transitions: Transitions
    exit: Floats | None  # P(the sequence ends | state now = i)
    edges: Edges  # the transitions, as the forward recursion reads them
    emissions: Emissions
    phases: Phases
    values: tuple[str, ...]  # their names, if the file gives them
    period: float  # seconds, or 0 where each reading is a step
    reports: Reports
    alerts: Alerts
    has_fault_states: bool
    abandon_after: float  # seconds
    widen: float  # of the interval of the time left
    normal: Normal | None  # without it, cycles get no verdict
    kind: str | None  # of device, where the model was learned
    kind_reason: str | None
    follow: float = 0.0  # the share of an error in time left that corrects a device's later ones
    pause: float = 0.0  # seconds of silence that part two cycles, or 0
    recipe: str | None = None
    other_recipes: tuple["ModelSpec", ...] = ()
    units: tuple[str, ...] = ()  # of `values`, or "" where the file gives none

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Thousands of models name their states alike."""
        vars(self).update(fields, states=tuple(map(sys.intern, fields["states"])))

    @property
    def dimension(self) -> int:
        return self.emissions.dimension

    @property
    def symbols(self) -> tuple[str, ...] | None:
        """The words that the model takes, or None if it takes numbers."""
        takes_words = isinstance(self.emissions, Categorical) and self.emissions.bins is None
        return self.emissions.symbols if isinstance(self.emissions, Categorical) and takes_words else None

    def digest(self, joules_per_count: float) -> str:
        """Equal for two models whose beliefs mean the same, whatever their limits and names.

        It is stored with each device, so any change to this recipe would restart them all on an upgrade.
        """
        exit_ = None if self.exit is None else self.exit.tolist()
        meaning = [self.start.tolist(), exit_, self.emissions.document(), self.period, joules_per_count]
        digest = hashlib.sha256(json.dumps(meaning, sort_keys=True).encode())
        for array in (self.transitions.dense(len(self.states)), self.phases.of_state.astype("<i8")):
            digest.update(array.data)
        digest.update(self.phases.idle.tobytes())
        return digest.hexdigest()
