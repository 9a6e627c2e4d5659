"""What learning asks of a kind of device."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from streamer.common.tuning import Tunable
from streamer.common.wording import duration
from streamer.engine.model import Model
from streamer.errors import InputError
from streamer.jit.arrays import Floats, Ints
from streamer.learning import calibration, time_left
from streamer.learning.builder import Document, ModelBuilder
from streamer.learning.chain.appliance_model import IDLE, Assembly
from streamer.learning.chain.symbols import SymbolEmissions
from streamer.learning.codebook import Bins, Codebook, Gaussians
from streamer.learning.evaluation.held_out import Fault, HeldOutRun
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Cycle, Segmentation
from streamer.tracking.kind_table import KIND_BY_NAME, Kind


class Tuning(Tunable):
    min_cycles = 3
    half_life = 25  # cycles of one device: habits and seasons change, so the latest count for more
    abandon_after = 3.0  # longest cycles
    min_patience = 2 * 3600.0


class TooFewCyclesError(InputError):
    """The recording may do once it is longer."""


@dataclass(frozen=True)
class ProgrammeSummary:
    name: str
    cycles: tuple[Cycle, ...]
    phases: tuple[tuple[str, float], ...]  # and the seconds that each lasts in a usual cycle


class DeviceKind(ABC):
    """The class finds cycles. An instance holds some, and builds a model from all of them or from a fold."""

    name: ClassVar[str]  # that of its file's `KIND`, or of another's which it learns in a second way
    tried_at: ClassVar[int]  # the lowest first: the more a kind claims of a device, the sooner it is tried
    min_cycles: ClassVar[int] = Tuning.min_cycles
    idle_phase: ClassVar[str] = IDLE

    cycles: list[Cycle]  # with the flaws that fitting found
    kept: Ints  # those without one

    def __init__(self, segmentation: Segmentation, cycles: list[Cycle], seed: int) -> None:
        self.segmentation = segmentation
        self.values = [cycle.values for cycle in cycles]
        self.codebook = self._new_codebook(seed)
        half_life = Tuning.half_life * len({cycle.device for cycle in cycles})
        self.recency = 0.5 ** (np.arange(len(cycles))[::-1] / half_life)

    @classmethod
    @abstractmethod
    def segment(
        cls, readings: Resampler, period: float | None = None, *, is_given: bool = False
    ) -> Segmentation | None:
        """None where the readings refute what this kind claims, unless it is given.

        Without a period, it chooses one.
        """

    @abstractmethod
    def build(self, cycles: Ints) -> ModelBuilder:
        """The states and transitions that these of its cycles call for."""

    @classmethod
    @abstractmethod
    def inject_faults(cls, cycle: Floats, rng: np.random.Generator) -> list[Fault]:
        """What can go wrong with such a device, made from a healthy cycle."""

    @property
    def traits(self) -> Kind:
        return KIND_BY_NAME[self.name]

    def reason(self) -> str:
        """Why the readings were taken for this kind."""
        if not len(self.kept):
            return self.traits.sign
        lengths = [len(self.values[cycle]) * self.segmentation.period for cycle in self.kept]
        low, high = (duration(float(own)) for own in np.quantile(lengths, [0.1, 0.9], method="nearest"))
        return f"{self.traits.sign}; most runs last {low if low == high else f'{low} to {high}'}"

    def programme_summaries(self) -> list[ProgrammeSummary]:
        return [ProgrammeSummary(self.name, tuple(self.cycles[cycle] for cycle in self.kept), ())]

    def document(self, cycles: Ints) -> Document:
        """A model with time left, and as yet no alerts."""
        builder, period = self.build(cycles), self.segmentation.period
        document = {"format": 1, "period": period, **builder.document(self.idle_phase)}
        if builder.setbacks and self.segmentation.levels:
            longest = max(len(self.values[cycle]) for cycle in cycles) * period
            document["setbacks"]["abandon_after"] = max(Tuning.abandon_after * longest, Tuning.min_patience)
        tables = time_left.tables(
            builder, Model.from_dict(document), self.symbols, cycles, self.recency[cycles]
        )
        return document | {"remaining": {"seconds": tables}}

    def calibrated(self, document: Document, runs: Sequence[HeldOutRun], rate: float) -> Document:
        """With limits that a share `rate` of cycles like these runs will pass."""
        return document | {
            "alerts": calibration.alerts(runs, rate, self.codebook.max_bits, "setbacks" in document),
            "remaining": document["remaining"] | {"widen": calibration.widening(runs)},
        }

    @cached_property
    def symbols(self) -> SymbolEmissions:
        return SymbolEmissions(self.codebook, self.values)

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.segmentation, self.codebook)

    def _new_codebook(self, seed: int) -> Codebook:
        return codebook_for(self.segmentation, np.concatenate(self.values), seed)

    def _set_aside(self, cycles: list[Cycle], flaws: dict[int, str]) -> None:
        flaws = {index: flaw for index, flaw in flaws.items() if not cycles[index].is_good}
        self.cycles = [replace(cycle, flaw=flaws.get(index)) for index, cycle in enumerate(cycles)]
        self.kept = np.setdiff1d(np.arange(len(cycles)), list(flaws)).astype(np.int64)


def codebook_for(segmentation: Segmentation, working: Floats, seed: int) -> Codebook:
    if segmentation.levels and working.shape[1] == 1:
        return Bins(segmentation.levels, working)
    resting = (
        segmentation.between[:: 4 * len(segmentation.between) // len(working) + 1]
        if segmentation.levels
        else working[:0]
    )
    return Gaussians(np.vstack([working, resting]), segmentation.levels, np.random.default_rng(seed))
