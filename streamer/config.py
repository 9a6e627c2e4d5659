"""The config file. docs/config.md explains its keys."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from streamer.documents import PositiveSeconds, Seconds, Section, read_document, validated
from streamer.engine.model import Model
from streamer.engine.schema import Alerts, Name, Reports
from streamer.errors import InputError
from streamer.readings.payloads import PayloadReader
from streamer.readings.source import JOULES_IN, Source
from streamer.readings.topics import TopicPattern, as_level
from streamer.readings.values import Numbers, Symbols, values_for
from streamer.tracking.rules import Settings, rules_of

SHIPPED_MODELS = Path(__file__).parent / "models"
DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def split_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError("must be a host and a port, such as 127.0.0.1:10464")


def _checked_address(address: str) -> str:
    split_address(address)
    return address


def _checked_url(url: str) -> str:
    """No message repeats the URL, which may hold a password."""
    if "@" in url:
        raise ValueError("must hold no user or password; use username, with password_file or password_env")
    try:
        parts = urlsplit(url)
        if parts.scheme in DEFAULT_PORTS and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("must be mqtt://host:port, or mqtts://host:port for TLS")


def _checked_prefix(prefix: str) -> str:
    if any(as_level(level) != level or not level for level in prefix.split("/")) or prefix[0] == "$":
        raise ValueError("must be a plain topic, without wildcards")
    return prefix


def _checked_username(name: str) -> str:
    if not name or ":" in name:
        raise ValueError("must not be empty or hold a colon")
    return name


Address = Annotated[str, AfterValidator(_checked_address)]


class Password(Section):
    password_file: Path | None = None
    password_env: str | None = None
    """The name of an environment variable that holds the password."""

    @model_validator(mode="before")
    @classmethod
    def _kept_out_of_the_config(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and "password" in keys:
            raise ValueError("a password does not belong in the config; use password_file or password_env")
        return keys

    def password(self) -> str | None:
        if self.password_env and self.password_env not in os.environ:
            raise InputError(f"password_env: the environment has no {self.password_env}")
        if self.password_env:
            return os.environ[self.password_env]
        try:
            return self.password_file.read_text("utf-8-sig").rstrip("\r\n") if self.password_file else None
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "is not text")
            raise InputError(f"password_file: {self.password_file}: {cause}") from None


class Mqtt(Password):
    url: Annotated[str, AfterValidator(_checked_url)] | None = None
    """Without it, an embedded broker listens on `listen`."""
    listen: Address = "127.0.0.1:1883"
    """Where the embedded broker listens. It has no passwords."""
    protocol: Annotated[
        Literal["auto", "3.1.1", "5"], BeforeValidator(str, json_schema_input_type=str | int)
    ] = "auto"
    """By default 5, or 3.1.1 if the broker refuses that."""
    username: str | None = None
    ca_file: Path | None = None
    """A private certificate authority to trust, in place of the system's."""
    cert_file: Path | None = None
    key_file: Path | None = None
    client_id: Name | None = None
    """By default a random one, kept in state_dir."""
    prefix: Annotated[str, AfterValidator(_checked_prefix)] = "streamer"
    """The first level of the status and event topics."""
    home_assistant: bool = False
    """Announce each device to Home Assistant, by MQTT discovery."""
    discovery_prefix: Annotated[str, AfterValidator(_checked_prefix)] = "homeassistant"
    """As set in Home Assistant's MQTT options."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.ca_file or self.cert_file or self.key_file) and self.parts().scheme != "mqtts":
            raise ValueError("certificates need a url that begins with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if (self.password_file or self.password_env) and not self.username:
            raise ValueError("a password needs a username")
        return self

    def discovery_topic(self, device_id: str) -> str:
        return f"{self.discovery_prefix}/device/{device_id}/config"

    def parts(self) -> SplitResult:
        return urlsplit(self.url or f"mqtt://{self.listen}")


class Http(Password):
    listen: Address = "127.0.0.1:10464"
    username: Annotated[str, AfterValidator(_checked_username)] = "streamer"
    """With a password, every route but the two for health asks for both."""
    cert_file: Path | None = None
    """A certificate chain in PEM form. With it, only HTTPS is served."""
    key_file: Path | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.username != "streamer" and not (self.password_file or self.password_env):
            raise ValueError("a username needs password_file or password_env")
        return self


Figure = Annotated[float, Field(ge=0, le=1e12)]


class Power(Section):
    """Energy by phase and, given a timeout or the three figures that choose one, advice to sleep."""

    idle_watts: Figure | None = None
    """Mean power while ready."""
    sleep_watts: Figure | None = None
    wake_joules: Figure | None = None
    """The energy to fall asleep and wake again."""
    wake_price_joules: Figure = 0
    """The energy that it is worth to spare someone a wake-up."""
    timeout: Annotated[Seconds, Field(le=7 * 86400)] | None = None
    """A fixed timeout, in place of the figures."""
    ready_phases: list[Name] = Field(default_factory=lambda: ["ready"], min_length=1)
    """The phases in which the device is awake and waits for a job."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [figure is not None for figure in (self.idle_watts, self.sleep_watts, self.wake_joules)]
        if (any(given) or self.wake_price_joules) and self.timeout is not None:
            raise ValueError("give a fixed timeout or the figures that choose one, and not both")
        if (any(given) or self.wake_price_joules) and not all(given):
            raise ValueError(
                "needs all of idle_watts, sleep_watts and wake_joules; `streamer timeout` finds them"
            )
        if all(given) and (self.idle_watts or 0) <= (self.sleep_watts or 0):
            raise ValueError("sleep_watts must be below idle_watts, or sleep saves nothing")
        return self

    def check(self, phases: tuple[str, ...], *, has_watts: bool) -> None:
        if self.timeout is None and self.idle_watts is None:
            if not has_watts:
                raise InputError(
                    "power: these readings are not watts, so there is no energy to count. "
                    "For advice, give timeout, or idle_watts, sleep_watts and wake_joules"
                )
        elif absent := [name for name in self.ready_phases if name not in phases]:
            raise InputError(
                f"power.ready_phases: the model has no phase {absent[0]!r}, only {', '.join(phases[:20])}"
            )


class Monitor(Source):
    name: Name
    model: Path | None = None
    """A model file, or the name of one that ships with streamer, such as laser-printer."""
    reports: Reports | None = None
    """Whether silence is a missing value (periodic) or a held one (on_change). By default the model's."""
    alerts: Alerts = Alerts()
    """Overrides what the model brings."""
    devices: list[Name] = Field(default_factory=list)
    """Devices that must report. They are never forgotten, and are silent if never heard."""
    max_devices: Annotated[int, Field(ge=1)] = 10_000
    forget_after: PositiveSeconds = 7 * 86400
    """How long a device may be unheard before its state and series go."""
    lateness: Seconds = 2
    """How long a step waits for readings that are on their way."""
    status_every: PositiveSeconds = 300
    metrics: Literal["devices", "totals"] = "devices"
    """With totals, a scrape has no series for single devices, but for their alerts."""
    power: Power | None = None

    def settings(self) -> Settings:
        joules = JOULES_IN.get(self.counter or "", 0.0)
        return Settings(self.reports, joules, self.alerts, counts_pages=self.counter == "pages")

    def has_watts(self, model: Model) -> bool:
        return model._emissions.dimension == 1 and not self.values(model).words and self.counter != "pages"

    def values(self, model: Model | None) -> Numbers | Symbols:
        return values_for(model, self.scale, self.range)

    def reader(self, model: Model | None) -> PayloadReader:
        dimension = model._emissions.dimension if model else max(len(self.value), 1)
        return PayloadReader(self, self.values(model), dimension)

    def load_model(self) -> Model:
        """The model, checked against this monitor's settings."""
        try:
            if self.model is None:
                raise InputError(
                    "model: is missing. To make one, save readings with `streamer record`, "
                    "and give them to `streamer learn`"
                )
            model = load_model(self.model)
            rules_of(model, self.settings())
            if self.values(model).words and (self.scale != 1 or self.range):
                raise InputError("scale and range are for numbers, and the model takes symbols")
            if self.power:
                self.power.check(model._phases.names, has_watts=self.has_watts(model))
            if self.value and len(self.value) != model._emissions.dimension:
                wanted = model._emissions.dimension
                raise InputError(f"value: names {len(self.value)} path(s), and the model takes {wanted}")
        except InputError as error:
            raise InputError(f"monitor {self.name!r}: {error}") from None
        return model


class Config(Section):
    mqtt: Mqtt = Mqtt()
    http: Http = Http()
    state_dir: Path = Path("state")
    monitors: Annotated[list[Monitor], Field(min_length=1)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        name, count = Counter(monitor.name for monitor in self.monitors).most_common(1)[0]
        if count > 1:
            raise ValueError(f"monitors: two are named {name!r}")
        for index, monitor in enumerate(self.monitors):
            if monitor.topic.startswith(f"{self.mqtt.prefix}/"):
                raise ValueError(f"monitors[{index}].topic: is under mqtt.prefix, where streamer publishes")
            if self.mqtt.home_assistant and TopicPattern(monitor.topic).device(
                self.mqtt.discovery_topic("_")
            ):
                raise ValueError(f"monitors[{index}].topic: would match what mqtt.home_assistant publishes")
        return self

    def monitor(self, name: str | None) -> Monitor:
        for monitor in self.monitors:
            if monitor.name == name or (name is None and len(self.monitors) == 1):
                return monitor
        raise InputError(f"--monitor must be one of: {', '.join(monitor.name for monitor in self.monitors)}")


def find_model(path: Path) -> Path:
    shipped = SHIPPED_MODELS / f"{path.name}.yaml"
    return shipped if not path.suffix and not path.exists() and shipped.is_file() else path


def load_model(path: Path) -> Model:
    return Model.load(find_model(path))


def load_config(path: Path) -> Config:
    document = read_document(path)
    try:
        return _relative_to(path.parent, validated(Config, document))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_with_models(path: Path) -> tuple[Config, dict[str, Model]]:
    config = load_config(path)
    try:
        return config, {monitor.name: monitor.load_model() for monitor in config.monitors}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _relative_to(folder: Path, value: Any) -> Any:
    if isinstance(value, Path):
        return folder / os.path.expanduser(value)  # noqa: PTH111 (Path's raises on an unknown user)
    if isinstance(value, list):
        return [_relative_to(folder, item) for item in value]
    if isinstance(value, Section):
        moved = {key: _relative_to(folder, item) for key, item in value}
        return value.model_copy(
            update={key: item for key, item in moved.items() if item != getattr(value, key)}
        )
    return value
