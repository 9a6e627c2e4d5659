"""What Home Assistant is told of a device: its entities, and the topic that each reads."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import NamedTuple

from pydantic_core import to_json

from streamer.engine.alert_table import BY_NAME, faults_among
from streamer.outputs.home_assistant.commands import FALSE_ALARM
from streamer.store.preferences import Preference
from streamer.tracking.events import KINDS, Json

ORIGIN = {"name": "streamer", "sw_version": version("bhmm-streamer")}
READABLE_LENGTH = 40
MAX_STATE_LENGTH = 255  # Home Assistant's

EVENT_TEMPLATE = (
    "{% set e = value_json %}"
    f"{{% set faults = e.get('alerts', []) | select('in', {json.dumps(faults_among(BY_NAME))}) | list %}}"
    "{% set troubled = e.marked != 'good' if e.get('marked') else faults or e.get('abnormal') %}"
    "{% set wrong = e.event == 'finished' and (troubled or e.get('why')) %}"
    "{{ dict(e, event_type='finished_with_problem' if wrong else e.event) | tojson }}"
)
MINUTES = {"device_class": "duration", "unit_of_measurement": "min", "suggested_display_precision": 0}
KWH = {"device_class": "energy", "unit_of_measurement": "kWh"}


class Description(NamedTuple):
    """All that a device's announcement depends on, beside its names in the topics."""

    preference: Preference = Preference()
    has_energy: bool = False
    learns: bool = False
    takes_commands: bool = False

    @property
    def has_given_names(self) -> bool:
        return bool(self.preference.phases or self.preference.programmes)


def _template(expression: str, *needed: str) -> str:
    """`None` makes the state unknown. A message that was cleared is empty, and so has no `value_json`."""
    conditions = ["value_json is defined", *(f"value_json.{field} is not none" for field in needed)]
    return f"{{{{ ({expression}) if {' and '.join(conditions)} else None }}}}"


def _sensor(name: str, expression: str, *needed: str, **keys: object) -> Json:
    return {"platform": "sensor", "name": name, "value_template": _template(expression, *needed), **keys}


def _binary_sensor(device_class: str, expression: str) -> Json:
    keys = {"platform": "binary_sensor", "device_class": device_class}
    return _sensor(device_class.title(), f"'ON' if {expression} else 'OFF'") | keys


def _given(field: str, names: Mapping[str, str]) -> str:
    """Names enter a template only as JSON strings, which Jinja reads as literals and never runs."""
    value = f"value_json.{field}"
    return f"{json.dumps(dict(names), ensure_ascii=False)}.get({value}, {value})" if names else value


def _from_the_status(preference: Preference, status: str) -> dict[str, Json]:
    percent = "(100 * value_json.progress) | round | int if value_json.cycle else 0"
    end = "(as_datetime(value_json.time) + timedelta(seconds=value_json.remaining_seconds)).isoformat()"
    minutes, timed = "(value_json.remaining_seconds / 60) | round(1)", ("cycle", "remaining_seconds")
    learning = f"(value_json.get('learning') or 'learned')[:{MAX_STATE_LENGTH}]"
    alerts = "{{ {'alerts': value_json.alerts if value_json is defined else []} | tojson }}"
    return {
        "phase": _sensor("Phase", _given("phase", preference.phases), icon="mdi:state-machine"),
        "progress": _sensor(
            "Progress", percent, "phase", "progress", icon="mdi:progress-clock", unit_of_measurement="%"
        ),
        "finish_time": _sensor("Finish time", end, *timed, device_class="timestamp"),
        "problem": _binary_sensor("problem", "value_json.alerts")
        | {"json_attributes_topic": status, "json_attributes_template": alerts},
        "running": _binary_sensor("running", "value_json.cycle"),
        "programme": _sensor("Programme", _given("programme", preference.programmes), "cycle"),
        "time_left": _sensor("Time left", minutes, *timed, **MINUTES),
        "learning": _sensor("Learning", learning, icon="mdi:school", entity_category="diagnostic"),
    }


def _from_the_summary(summary: str) -> dict[str, Json]:
    minutes, reason = "(value_json.last_run_seconds / 60) | round(2)", "value_json.reason or 'OK'"
    total, outcome = {"state_class": "total_increasing"}, f"value_json.last_run[:{MAX_STATE_LENGTH}]"
    entities = {
        "last_run": _sensor("Last run", outcome, "last_run", icon="mdi:clipboard-check-outline"),
        "last_run_length": _sensor("Last run length", minutes, "last_run_seconds", **MINUTES),
        "last_run_energy": _sensor("Last run energy", "value_json.last_run_kwh", **KWH),
        "energy": _sensor("Energy", "value_json.total_kwh", **KWH, **total),
        "runs": _sensor("Runs", "value_json.runs", icon="mdi:counter", **total),
        "reason": _sensor("Problem reason", f"({reason})[:{MAX_STATE_LENGTH}]", icon="mdi:alert-outline"),
    }
    return {key: entity | {"state_topic": summary} for key, entity in entities.items()}


def device_id(prefix: str, monitor: str, device: str) -> str:
    """Only `[a-z0-9_]`. The digest keeps apart names that differ in nothing else, such as `a b` and `a/b`."""
    readable = "_".join(re.findall("[a-z0-9]+", f"{monitor} {device}".lower()))[:READABLE_LENGTH]
    digest = hashlib.blake2b(json.dumps([prefix, monitor, device]).encode(), digest_size=8).hexdigest()
    return f"streamer_{readable}_{digest}"


def discovery_payload(
    id_: str, monitor: str, device: str, about: Description, topic: Callable[[str], str], availability: str
) -> bytes:
    """`topic` gives the device's own, by its last level."""
    entities = _from_the_status(about.preference, topic("status")) | _from_the_summary(topic("summary"))
    entities["event"] = {
        "platform": "event",
        "name": "Event",
        "state_topic": topic("event"),
        "event_types": [*KINDS, "finished_with_problem"],
        "value_template": EVENT_TEMPLATE,
    }
    entities["false_alarm"] = {
        "platform": "button",
        "name": "False alarm",
        "icon": "mdi:bell-cancel",
        "command_topic": topic("command"),
        "payload_press": FALSE_ALARM.decode(),
    }
    has = {"learning": about.learns, "false_alarm": about.takes_commands}
    has |= dict.fromkeys(("energy", "last_run_energy"), about.has_energy)
    # A platform alone removes an entity that was announced before. Leaving it out would not.
    components = {
        key: entity | {"unique_id": f"{id_}_{key}"}
        if has.get(key, True)
        else {"platform": entity["platform"]}
        for key, entity in entities.items()
    }
    name = about.preference.label(device)
    return to_json(
        {
            "device": {"identifiers": [id_], "name": name, "manufacturer": "streamer", "model": monitor},
            "origin": ORIGIN,
            "state_topic": topic("status"),
            "availability_topic": availability,
            "components": components,
        }
    )
