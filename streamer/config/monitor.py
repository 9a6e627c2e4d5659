"""A monitor's keys, and their agreement with its model."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from streamer.common.documents import PositiveSeconds, Seconds, Section
from streamer.config.home_assistant import check_monitor, with_defaults
from streamer.config.limits import UNNAMED_VALUE, Limit
from streamer.config.overrides import Override
from streamer.config.power import Figure, Power
from streamer.config.quantity import watts_per_value
from streamer.config.shipped import load_model
from streamer.engine.model import Model
from streamer.engine.schema import Alerts, Name, Reports
from streamer.errors import InputError
from streamer.inputs.payloads.names import in_model_order
from streamer.inputs.payloads.source import JOULES_IN, OTHER_PATHS, Source
from streamer.inputs.payloads.sparkplug.topics import NAMESPACE
from streamer.inputs.payloads.values import Numbers, Sensors, Symbols, values_for
from streamer.tracking.compiled_model import CompiledModel
from streamer.tracking.group import ModelGroup
from streamer.tracking.limits import LENGTH, Bound
from streamer.tracking.settings import Settings

MAX_DEVICES, MAX_LEARNING_DEVICES = 10_000, 1000
ONLY_FOR_MQTT = ("topic", "value", *OTHER_PATHS, "availability", "gateway")


class Learning(Section):
    """How a monitor without a model learns one for each device."""

    cycles: Annotated[int, Field(ge=3, le=400)] = 5
    """The whole cycles that a first model needs."""
    false_alarms: Annotated[float, Field(gt=0, le=0.5)] = 0.03
    """The share of healthy cycles that may alert. More is quicker."""
    megabytes: Annotated[float, Field(ge=0.1, le=1000)] = 20
    """The room for one device's readings. The oldest go first."""


class Monitor(Source):
    name: Name
    source: Literal["mqtt", "home_assistant", "snmp"] = "mqtt"
    """Where the readings come from. MQTT needs `topic`, and any other is asked for `devices`."""
    model: Path | None = None
    """A model file, or the name of one that ships with streamer, such as laser-printer.

    Without it, each device learns its own.
    """
    learning: Learning = Learning()
    reports: Reports | None = None
    """Whether silence is a missing value (periodic) or a held one (on_change). By default the model's."""
    alerts: Alerts = Alerts()
    """Overrides what the model brings."""
    limits: list[Limit] = Field(default_factory=list)
    """Your own bounds. A cycle that breaches one is abnormal, with or without a model."""
    devices: list[Name] = Field(default_factory=list)
    """Devices that must report. They are never forgotten, and are silent if never heard."""
    overrides: dict[Name, Override] = Field(default_factory=dict)
    """Settings for single devices, by their id."""
    max_devices: Annotated[int, Field(ge=1)] | None = None
    """By default 10,000, or 1,000 without a model."""
    forget_after: PositiveSeconds | None = None
    """How long a device may be unheard before its state and series go. By default, until it is retired."""
    unit: Name | None = None
    """Of the scaled value. Only W and kW give energy. By default W, if its name is plain or a power's."""
    price_per_kwh: Figure | None = None
    """By default the config's."""
    lateness: Seconds = 2
    """How long a step waits for readings that are on their way."""
    status_every: PositiveSeconds = 300
    metrics: Literal["devices", "totals"] = "devices"
    """With totals, a scrape has no series for single devices, but for their alerts."""
    power: Power | None = None

    @model_validator(mode="before")
    @classmethod
    def _sparkplug_reports_by_exception(cls, keys: Any) -> Any:
        is_sparkplug = isinstance(keys, dict) and str(keys.get("topic")).startswith(NAMESPACE)
        return {"reports": "on_change"} | keys if is_sparkplug else keys

    @model_validator(mode="before")
    @classmethod
    def _snmp_gives_states(cls, keys: Any) -> Any:
        is_snmp = isinstance(keys, dict) and keys.get("source") == "snmp"
        return {"model": "printer-states"} | keys if is_snmp else keys

    @model_validator(mode="before")
    @classmethod
    def _home_assistant_reports_changes(cls, keys: Any) -> Any:
        return (
            with_defaults(keys) if isinstance(keys, dict) and keys.get("source") == "home_assistant" else keys
        )

    @model_validator(mode="after")
    def _fits_its_source(self) -> Self:
        if self.source == "home_assistant":
            check_monitor(self.devices, self.unit, self.counter)
        if self.source == "mqtt":
            if not self.topic:
                raise ValueError("topic is required")
        elif keys := [key for key in ONLY_FOR_MQTT if getattr(self, key)]:
            raise ValueError(f"{keys[0]} is for MQTT, and this monitor's source is {self.source}")
        elif not self.devices:
            raise ValueError(f"devices is required, to say what to ask {self.source} for")
        return self

    @property
    def has_time(self) -> bool:
        return super().has_time or self.source == "home_assistant"

    @property
    def origin(self) -> str:
        """Where its readings come from, for people."""
        return self.topic or self.source

    @model_validator(mode="after")
    def _learns_only_without_a_model(self) -> Self:
        if self.model and "learning" in self.model_fields_set:
            raise ValueError("learning is for a monitor without a model; leave one of them out")
        for name, own in self.overrides.items():
            if self.model and (own.kind or own.least_watts):
                raise ValueError(f"overrides.{name}: kind and least_watts are for a monitor without a model")
            if own.ignore and name in self.devices:
                raise ValueError(f"overrides.{name}: is ignored, and `devices` says that it must report")
        return self

    def learns(self, device: str) -> bool:
        return not (self.model or (device in self.overrides and self.overrides[device].model))

    def power_of(self, device: str) -> Power:
        own = self.overrides[device].power if device in self.overrides else None
        return (self.power or Power()).of_one(own)

    def least_value(self, device: str) -> float:
        """Its `least_watts`, in the unit of its readings."""
        watts = self.overrides[device].least_watts if device in self.overrides else None
        return (watts or 0.0) / (self._watts_per_value(None) or 1.0)

    def guidance(self, device: str, kind: str | None) -> str:
        """What its learning is told, as it is stored, so that a change starts a new job."""
        return " ".join(str(given) for given in (kind, self.least_value(device)) if given)

    def device_limit(self) -> int:
        return self.max_devices or (MAX_DEVICES if self.model else MAX_LEARNING_DEVICES)

    def dimension(self, model: Model | None) -> int:
        return model.spec.dimension if model else max(len(self.value), 1)

    def _watts_per_value(self, model: Model | None) -> float:
        if self.dimension(model) > 1 or self.counter or self.values(model).words:
            return 0.0
        names = [*self.value, *(model.spec.values if model else ())]
        unit, topic = self.unit or ("W" if self.power else None), "" if self.value else self.topic
        if not unit and model and model.spec.units == ("kW",):  # its name, `power`, would say watts
            unit = "kW"
        return watts_per_value(unit, names, topic, self.scale)

    def settings(self, model: Model | None) -> Settings:
        return Settings(
            dimension=self.dimension(model),
            reports=self.reports,
            has_time=self.has_time,
            has_batches=bool(self.cycle or self.running),
            has_running=bool(self.running),
            has_recipes=bool(self.recipe),
            lateness=self.lateness,
            watts_per_value=self._watts_per_value(model),
            joules_per_count=JOULES_IN.get(self.counter or "", 0.0),
            counts_pages=self.counter == "pages",
            price_per_kwh=self.price_per_kwh,
            alerts=self.alerts,
            limits=self._bounds(self.limits, model),
            expected=tuple(self.devices),
            max_devices=self.device_limit(),
            forget_after=self.forget_after,
            status_every=self.status_every,
            own={name: own.settings(self._bounds(own.limits, model)) for name, own in self.overrides.items()},
            detects_cycles=True,
            asleep_below_watts=self.power.asleep_below_watts() if self.power else 0.0,
        )

    def _bounds(self, limits: list[Limit], model: Model | None) -> tuple[Bound, ...]:
        if not limits:
            return ()
        names = self.in_order_of(model).value or (model and model.spec.values) or [UNNAMED_VALUE]
        bounds = tuple(bound for limit in limits for bound in limit.bounds(names))
        if self.values(model).words and any(bound.measure != LENGTH for bound in bounds):
            raise InputError("limits: the model takes symbols, so only `length` can be bounded")
        return bounds

    def values(self, model: Model | None) -> Numbers | Symbols:
        if len(self.value) > 1:
            return Sensors(self.scale, self.range)
        return values_for(model, self.scale, self.range)

    def in_order_of(self, model: Model | None) -> Source:
        """With its paths in the order of the model's values."""
        if not (model and model.spec.values and len(self.value) > 1):
            return self
        return self.model_copy(update={"value": in_model_order(self.value, model.spec.values)})

    def load_model(self) -> Model | None:
        """The model, checked against this monitor's settings. None if its devices learn their own."""
        try:
            model = load_model(self.model) if self.model else None
            (self.power or Power()).check_figures()
            for name, own in self.overrides.items():
                self._check_override(name, own, model)
            if model:
                self._check_fits(model, self.alerts)
            else:
                self._check_can_learn()
            self._check_limits(model)
        except InputError as error:
            raise InputError(f"monitor {self.name!r}: {error}") from None
        return model

    def _check_override(self, name: str, own: Override, common: Model | None) -> None:
        """Its readings are decoded as the monitor's are, so its model must take the same values."""
        try:
            self.power_of(name).check_figures()
            if own.least_watts and not (self._watts_per_value(None) or self.counter):
                raise InputError("least_watts: these readings are not watts")
            if not (model := own.loaded_model or common):
                return
            taken = (common.spec.dimension, common.spec.symbols) if common else (self.dimension(None), None)
            if (model.spec.dimension, model.spec.symbols) != taken or (
                self.in_order_of(model).value != self.in_order_of(common).value
            ):
                raise InputError("model: takes other values than the monitor's; give it a monitor of its own")
            self._check_fits(model, own.alerts)
        except InputError as error:
            raise InputError(f"overrides.{name}: {error}") from None

    def _check_fits(self, model: Model, alerts: Alerts) -> None:
        group = ModelGroup(
            CompiledModel(model.spec), self.model_copy(update={"overrides": {}}).settings(model)
        )
        for name in alerts.stalled.phases.keys() - set(group.phases):
            known = ", ".join(group.phases[:20])
            raise InputError(f"alerts.stalled.phases: the model has no phase {name!r}, only {known}")
        if self.values(model).words and (self.scale != 1 or self.range):
            raise InputError("scale and range are for numbers, and the model takes symbols")
        if self.power:
            self.power.check(group.phases, has_watts=group.has_energy)
        if self.value and len(self.value) != model.spec.dimension:
            wanted = model.spec.dimension
            raise InputError(f"value: names {len(self.value)} path(s), and the model takes {wanted}")
        self.in_order_of(model)

    def _check_limits(self, model: Model | None) -> None:
        for limits in (self.limits, *(own.limits for own in self.overrides.values())):
            if any(bound.recipe for bound in self._bounds(limits, model)) and not self.recipe:
                raise InputError("limits: one is for a recipe, so the monitor needs `recipe`, its path")

    def _check_can_learn(self) -> None:
        if self.counter == "pages":
            raise InputError("counter: pages cannot be learned from; add model: printer-pages")
        if len(self.value) > 1 and (self.counter or self.power):
            raise InputError(f"{'counter' if self.counter else 'power'}: needs a single value, or a model")
