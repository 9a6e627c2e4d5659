"""The keys of a model file's `verdict`. docs/reference/models.md explains them."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from streamer.common.documents import Section

Scale = Annotated[float, Field(ge=1e-30, le=1e30)]
Features = list[Annotated[float, Field(ge=-1e38, le=1e38)] | None]
MAX_CYCLES = 2000


class MarkedCycle(Section):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    features: Features


class Limits(Section):
    distances: Annotated[list[Scale], Field(min_length=2, max_length=2)]
    powers: Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=2, max_length=2)]
    features: list[Scale | None]


class Verdict(Section):
    """What healthy cycles look like, as `learn` writes it."""

    format: Literal[2]
    has_course: bool
    starts_by_itself: bool = False
    min_seconds: Annotated[float, Field(ge=0)] = 0
    heating_above: float | None = None
    limits: Limits
    alarms: list[Scale | None]
    means: list[list[float]] | dict[str, list[float]]
    scales: list[list[Scale]] | dict[str, list[Scale]]
    started_at: list[float]
    healthy: Annotated[list[Features], Field(min_length=3, max_length=MAX_CYCLES)]
    faults: list[MarkedCycle] = Field(default_factory=list, max_length=MAX_CYCLES)


class Stretches(Section):
    means: Annotated[list[list[float]], Field(min_length=1, max_length=1000)]
    scales: list[list[Scale]]
    carried: list[list[float]]


class HealthyCycles(Section):
    healthy: Annotated[list[list[float]], Field(min_length=1, max_length=MAX_CYCLES)]
    centre: list[float]
    spreads: list[Scale]
    trust: list[float]
    scales: list[Scale]


class VerdictFormat1(Section):
    """As 2.0.0 wrote it."""

    means: list[list[float]] | dict[str, list[float]]
    scales: list[list[Scale]] | dict[str, list[Scale]]
    stretches: Stretches
    cycles: HealthyCycles
    limits: dict[str, list[Scale | None]]
    heating_above: float | None = None
    min_steps: Annotated[float, Field(ge=0)] = 0


def _format(verdict: Any) -> str:
    return (
        "<1>"
        if isinstance(verdict, VerdictFormat1)
        or "stretches" in (verdict if isinstance(verdict, dict) else ())
        else "<2>"
    )


AnyVerdict = Annotated[
    Annotated[Verdict, Tag("<2>")] | Annotated[VerdictFormat1, Tag("<1>")], Discriminator(_format)
]
