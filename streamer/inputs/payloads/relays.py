"""Zigbee plugs that go on sending their last power while their relay is off."""

import re
from typing import Any

from streamer.inputs.payloads.paths import JsonPath

MAX_DEVICES = 100_000
# One late report may follow the switch. More show a meter, such as a clamp, that the relay does not feed.
CHANGES_OF_A_LIVE_METER = 2


class Relays:
    def __init__(self, state_key: str) -> None:
        self._state_key = state_key
        self._while_off: dict[str, tuple[float, int]] = {}  # the last power, and how often it has changed

    @classmethod
    def beside(cls, path: JsonPath) -> "Relays | None":
        """Zigbee2MQTT pairs `power` with `state`, and `power_l1` with `state_l1`."""
        match = re.fullmatch(r"(?:active_)?power(_\w+)?", "/".join(path.names()))
        return cls(f"state{match[1] or ''}") if match else None

    def true_power(self, device: str, document: Any, power: float) -> float:
        if not self._while_off and (type(document) is not dict or self._state_key not in document):
            return power
        last, changes = self._while_off.get(device, (power, 0))
        if changes >= CHANGES_OF_A_LIVE_METER:
            return power
        if type(document) is not dict or document.get(self._state_key) != "OFF" or not abs(power) > 0:
            self._while_off.pop(device, None)
            return power
        if device in self._while_off or len(self._while_off) < MAX_DEVICES:
            self._while_off[device] = power, changes + (power != last)
        return power if changes + (power != last) >= CHANGES_OF_A_LIVE_METER else 0.0
