"""What a connection to a broker offers, in either version of MQTT."""

import math
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from streamer.common.certificates import load_certificate, reading_pem
from streamer.config import DEFAULT_PORTS, Mqtt
from streamer.inputs.payloads.decoder import Message as Message

KEEP_ALIVE = 30
CONNECT_TIMEOUT = 10.0
MAX_WAIT = 5.0
REFUSED = 128  # reason codes from here on are failures
MAX_PACKET_OVERHEAD = 16  # the bytes of a PUBLISH or SUBSCRIBE beside its topic and payload


class Arrivals(NamedTuple):
    messages: Sequence[Message]
    granted: int | None = None  # the answer to `subscribe`: a QoS, or REFUSED and up
    before_probe: int | None = None  # if the probe was answered, how many of the messages came first
    answers: Sequence[tuple[int, str | None]] = ()  # to `publish`: its id, and the reason if it was refused


class Session(NamedTuple):
    """What the broker's CONNACK says. The defaults are what MQTT 3.1.1, which says little, must assume."""

    is_present: bool
    protocol: str = "3.1.1"
    expiry_seconds: float | None = None
    keep_alive: float = KEEP_ALIVE
    receive_max: int = 10  # HiveMQ's default for MQTT 5, and the lowest that is common
    max_packet_size: float = math.inf
    max_qos: int = 1
    has_retain: bool = True
    has_wildcards: bool = True
    has_subscription_ids: bool = False

    def room_for_payload(self, topic: str) -> float:
        return self.max_packet_size - MAX_PACKET_OVERHEAD - len(topic.encode())


class Will(NamedTuple):
    """It goes at QoS 0, which every broker has."""

    topic: str
    payload: bytes
    retain: bool = True


class LinkError(Exception):
    """The connection failed or was lost, and may be tried again."""


class RefusedError(LinkError):
    """The broker said no."""


class OlderBrokerError(LinkError):
    """The broker did not answer in MQTT 5."""


class RetainedWillError(LinkError):
    """The broker may have refused the connection because it retains nothing."""


class Link(Protocol):
    session: Session

    async def open(self, client_id: str, *, keep_session: bool, will: Will | None) -> None: ...

    def subscribe(self, pattern: str, identifier: int | None = None) -> None:
        """One at a time: the answer must come before the next."""

    def unsubscribe(self, pattern: str) -> None: ...
    def acknowledge(self, messages: Sequence[Message]) -> None: ...

    def publish(self, topic: str, payload: bytes, *, qos: int, retain: bool) -> int:
        """Returns the id that its answer will have, at QoS 1."""

    def probe(self) -> None:
        """Ask for an answer that comes after all that the broker has already sent."""

    async def receive(self) -> Arrivals:
        """Safe to cancel."""

    async def pause(self, seconds: float) -> None:
        """What arrives meanwhile stays in the socket, and does not wake the process."""

    def close(self) -> None:
        """A link with a will says no goodbye, so that the broker publishes the will."""


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    protocol: str = "auto"
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    @classmethod
    def of(cls, mqtt: Mqtt) -> "Endpoint":
        url = mqtt.parts()
        return cls(
            host=url.hostname or "",
            port=url.port or DEFAULT_PORTS[url.scheme],
            protocol=mqtt.protocol if mqtt.url else "3.1.1",
            username=mqtt.username,
            password=mqtt.password(),
            tls=_tls(mqtt) if url.scheme == "mqtts" else None,
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def _tls(mqtt: Mqtt) -> ssl.SSLContext:
    with reading_pem(f"mqtt.ca_file: {mqtt.ca_file}"):
        context = ssl.create_default_context(cafile=mqtt.ca_file)
    if mqtt.cert_file:
        load_certificate(context, "mqtt", mqtt.cert_file, mqtt.key_file)
    return context
