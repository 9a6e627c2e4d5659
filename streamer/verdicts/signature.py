"""A cycle reduced to a vector of fixed length. Signatures are stored, so each place keeps its meaning."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamer.errors import InputError
from streamer.jit.arrays import Floats, Ints

PARTS = 16  # equal parts of a cycle's span
STRETCHES = 8  # equal parts of its progress along the chain

# The features of the cycle as a whole. The first six are logarithms. PACE has one for each stretch.
# SPAN is the length but for a power's faint end, such as a last drain, which a plug may or may not see.
LENGTH, ENERGY, HEATING_TIME, LEVEL, DUTY, SPAN, PROGRESS, ENTROPY, PACE = range(9)
OF_A_CYCLE = PACE + STRETCHES

# Then those of each sensor. OUTLINE has its mean in each part, and RESIDUAL that in each stretch.
MEAN, SPREAD, LEAST, GREATEST, LAST, ROUGHNESS, OUTLINE = range(7)
RESIDUAL = OUTLINE + PARTS
PEAK, RUNNING_PEAK, OF_A_SENSOR = range(RESIDUAL + STRETCHES, RESIDUAL + STRETCHES + 3)

# A feature belongs to one aspect. Only those of the last depend on the model.
TOTALS, SHAPE, CHAIN = ASPECTS = range(3)
UNJUDGED = -1

FORMAT = 1
_HEAD = struct.Struct("<BBIqddq")


def unknown_features(dimension: int) -> Floats:
    return np.full(OF_A_CYCLE + dimension * OF_A_SENSOR, np.nan)


def by_sensor(features: NDArray[Any]) -> NDArray[Any]:
    """(..., D, OF_A_SENSOR), as a view."""
    return features[..., OF_A_CYCLE:].reshape(*features.shape[:-1], -1, OF_A_SENSOR)


def aspects_of(dimension: int) -> Ints:
    aspects = np.full(len(unknown_features(dimension)), CHAIN)
    aspects[:PROGRESS], aspects[[LENGTH, DUTY, PROGRESS]] = TOTALS, UNJUDGED
    by_sensor(aspects)[:, :OUTLINE], by_sensor(aspects)[:, OUTLINE:RESIDUAL] = TOTALS, SHAPE
    return aspects


@dataclass(frozen=True, eq=False)
class Signature:
    cycle: int
    started_at: float
    ended_at: float
    chain: int  # tells the model that its features along the chain are of
    features: Floats  # NaN where unknown, and empty for a cycle that cannot be judged
    reached: Floats  # how far each of the other alerts' levels and timers went while that alert fired
    recipe: int = 0  # tells the memory that it belongs to

    def __post_init__(self) -> None:
        # What is judged is what is stored, so a restart changes no verdict.
        for name in ("features", "reached"):
            object.__setattr__(self, name, getattr(self, name).astype(np.float32).astype(float))

    def to_bytes(self) -> bytes:
        head = FORMAT, len(self.reached), self.chain, self.cycle, self.started_at, self.ended_at
        return (
            _HEAD.pack(*head, self.recipe)
            + np.concatenate([self.reached, self.features]).astype("<f4").tobytes()
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Signature":
        version, count, chain, cycle, started_at, ended_at, recipe = _HEAD.unpack_from(data)
        if version > FORMAT:
            raise InputError(f"a cycle's signature has format {version}, from a newer streamer")
        numbers = np.frombuffer(data, "<f4", offset=_HEAD.size)
        return cls(cycle, started_at, ended_at, chain, numbers[count:], numbers[:count], recipe)
