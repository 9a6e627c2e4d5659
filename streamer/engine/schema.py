"""The keys of a model file. docs/reference/models.md explains them."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Discriminator, Field, Tag, create_model

from streamer.common.documents import PositiveSeconds, Seconds, Section
from streamer.engine.alert_table import ALERT_TABLE, Alert
from streamer.engine.verdict_schema import AnyVerdict, Scale

FORMAT = 1
MAX_STATES = 4096
MAX_RECIPES = 200
MAX_UNIT = 40

Item = TypeVar("Item")
Name = Annotated[str, Field(min_length=1, max_length=200)]
Unit = Annotated[str, Field(max_length=MAX_UNIT)]
Probability = Annotated[float, Field(ge=0, le=1 + 1e-6, strict=True)]
Reports = Literal["periodic", "on_change"]

# A list with an item for each state or symbol, or a mapping from their names that leaves out zeros.
ByName = Annotated[
    Annotated[list[Item], Tag("<list>")] | Annotated[dict[Name, Item], Tag("<mapping>")],
    Discriminator(lambda value: "<mapping>" if isinstance(value, dict) else "<list>"),
]


def _known_format(version: Any) -> Any:
    if version != FORMAT:
        raise ValueError(f"{version!r} is unknown; this release of streamer reads format {FORMAT}")
    return version


class Categorical(Section):
    type: Literal["categorical"]
    symbols: Annotated[list[Name], Field(min_length=1)]
    probabilities: ByName[ByName[Probability]]
    bins: list[float] | None = None
    """Edges that turn a number into a symbol: one more than there are symbols, rising."""


class GaussianMixture(Section):
    type: Literal["gaussian_mixture"]
    means: Annotated[list[Annotated[list[float], Field(min_length=1)]], Field(min_length=1)]
    covariances: list[list[list[float]]]
    weights: ByName[list[Probability]]


class Outliers(Section):
    """A Student-t for each value that is the same in all states, and the share of readings that follow it."""

    share: Annotated[float, Field(gt=0, lt=1)]
    means: list[float]
    scales: list[Scale]


class StudentT(Section):
    type: Literal["student_t"]
    means: ByName[list[float]]
    scales: ByName[list[Scale]]
    outliers: Outliers


class Run(Section):
    """Expands a state into a chain, so that it lasts at most `steps`, and then moves on."""

    steps: Annotated[int, Field(ge=1, le=MAX_STATES)]
    then: Name


class Phase(Section):
    states: Annotated[list[Name], Field(min_length=1)]
    idle: bool = False
    limit: PositiveSeconds | None = None
    """The longest that the phase may last before the device counts as stalled."""


class Setbacks(Section):
    """States for what can go wrong. With them, the posterior alone decides when a cycle starts."""

    stuck: list[Name] = Field(default_factory=list)
    """The device is working, but getting nowhere."""
    paused: list[Name] = Field(default_factory=list)
    """The device has gone quiet in mid-cycle."""
    abandoned: list[Name] = Field(default_factory=list)
    """Idle states in which a cycle ends as abandoned, and not as finished."""
    abandon_after: PositiveSeconds | None = None
    """The longest that a cycle may be quiet before it counts as abandoned."""


_Time = Annotated[float, Field(ge=0, le=1e9)]


class Remaining(Section):
    seconds: dict[Name, Annotated[list[_Time], Field(min_length=1)]]
    """Equally likely times left in each state, as many for one as for another."""
    timing: dict[Name, Annotated[list[_Time], Field(min_length=2, max_length=2)]] = Field(default={})
    """The seconds into a cycle at which a state is usual, and the share of a delay there that is made up."""
    widen: Annotated[float, Field(ge=-0.5)] = 0
    """Moves each end of the 80% interval outwards by about this share of its width."""
    follow: Annotated[float, Field(ge=0, le=1)] = 0
    """The share of each finished cycle's error by which the device's later times left are corrected."""


class Restless(Section):
    rest: PositiveSeconds
    """The shortest time between two cycles that counts as a rest."""
    for_: PositiveSeconds = Field(alias="for")
    """The longest that the device may go without one."""


class ShortCycles(Section):
    run: PositiveSeconds
    rest: PositiveSeconds
    """Runs and rests that keep falling short of these are a stall."""


class Stalled(Section):
    after: PositiveSeconds | None = None
    """The longest time without progress."""
    phases: dict[Name, PositiveSeconds | None] = Field(default_factory=dict)
    """The longest time in each phase."""
    stuck_for: Seconds | None = None
    """The longest that the device may more likely than not be in the model's stuck states."""
    repeats_above_bits: Annotated[float, Field(gt=0)] | None = None
    """It stalls sooner once its own latest readings have foretold the next so much better than the model."""
    paused_for: Seconds | None = None
    """The same for its paused states."""
    restless: Restless | None = None
    short_cycles: ShortCycles | None = None
    rests_may_grow: Annotated[float, Field(ge=1)] | None = None
    """A rest that is over its phase's limit is no stall until it is also so many times the latest rests."""


class Silent(Section):
    after: PositiveSeconds | None = None
    """By default four reporting intervals (at least a minute), or a day for reports on change."""


class Abnormal(Section):
    above: Annotated[float, Field(ge=1)] | None = None
    """The limit on the sum of the scores of the latest abnormal cycles. With 1, each raises the alert."""


class _WrittenAlerts(Section):
    """Those with other keys than a limit for each score."""

    stalled: Stalled = Stalled()
    silent: Silent = Silent()
    abnormal: Abnormal = Abnormal()


def _section_of(alert: Alert) -> Any:
    if written := _WrittenAlerts.model_fields.get(alert.name):
        return written.annotation, written.default
    keys: dict[str, Any] = {}
    for score in alert.scores:
        level = float if score.may_be_negative else Annotated[float, Field(ge=0)]
        limit: Any = PositiveSeconds if score.is_timer else level
        keys[str(score.key)] = limit | None, Field(score.default, description=score.meaning)
    if not all(score.is_timer for score in alert.scores):
        keys["for_"] = Seconds, Field(0, alias="for")
    section = create_model(alert.name.title(), __base__=Section, **keys)
    globals()[section.__name__] = section  # where pickle looks for it
    return section, section()


if TYPE_CHECKING:
    Alerts = _WrittenAlerts
else:
    Alerts = create_model(
        "Alerts",
        __base__=Section,
        **{
            alert.name: _section_of(alert)
            for alert in ALERT_TABLE
            if alert.scores or alert.name in _WrittenAlerts.model_fields
        },
    )


def _family(emissions: Any) -> str | None:
    family = emissions.get("type") if isinstance(emissions, dict) else getattr(emissions, "type", None)
    return f"<{family}>"


class ModelFile(Section):
    format: Annotated[Literal[1], BeforeValidator(_known_format)]
    description: str = ""
    kind: Name | None = None
    """The kind of device that `learn` took it for. Tracking does not read it."""
    kind_reason: str | None = None
    """Why, in words."""
    states: Annotated[list[Name], Field(min_length=1, max_length=MAX_STATES)]
    start: ByName[Probability]
    transitions: ByName[ByName[Probability]]
    exit: ByName[Probability] | None = None
    """Each state's probability of moving to the non-emitting end."""
    emissions: Annotated[
        Annotated[Categorical, Tag("<categorical>")]
        | Annotated[GaussianMixture, Tag("<gaussian_mixture>")]
        | Annotated[StudentT, Tag("<student_t>")],
        Discriminator(
            _family,
            custom_error_type="family",
            custom_error_message="type must be categorical, gaussian_mixture or student_t",
        ),
    ]
    runs: dict[Name, Run] = Field(default_factory=dict)
    phases: dict[Name, Phase] = Field(default_factory=dict)
    """Named groups of states. A state in no group is a phase of its own."""
    programmes: dict[Name, list[Name]] = Field(default_factory=dict)
    positions: ByName[Probability] | None = None
    """How far through a cycle each state is, from 0 to 1. By default they are evenly spaced."""
    setbacks: Setbacks | None = None
    remaining: Remaining | None = None
    verdict: AnyVerdict | None = None
    values: list[Name] = Field(default_factory=list)
    """The names of the values in one observation."""
    units: dict[str, Unit] = Field(default_factory=dict)
    """By the names in `values`."""
    period: Annotated[Seconds, Field(ge=0.01)] | None = None
    """The length of a step. Without it, each reading is a step."""
    reports: Reports = "periodic"
    alerts: Alerts = Alerts()
    pause: PositiveSeconds | None = None
    """For a machine with no batch id that sends nothing between cycles: the silence that ends one."""
    recipe: Name | None = None
    """The product that this model is for. Without it, it is for any."""
    other_recipes: dict[Name, "ModelFile"] = Field(default_factory=dict, max_length=MAX_RECIPES - 1)
    """A model for each of the other products."""
