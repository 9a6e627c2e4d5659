"""What Home Assistant is told of a device: four entities, all read from its status topic."""

import hashlib
import json
import re
from importlib.metadata import version

from pydantic_core import to_json

ORIGIN = {"name": "streamer", "sw_version": version("bhmm-streamer")}
READABLE_LENGTH = 40


def _template(expression: str, *needed: str) -> str:
    """`None` makes the state unknown. A status that was cleared is empty, and so has no `value_json`."""
    conditions = ["value_json is defined", *(f"value_json.{field} is not none" for field in needed)]
    return f"{{{{ ({expression}) if {' and '.join(conditions)} else None }}}}"


# No name of a device or a phase enters a template, where it would be run.
ENTITIES = {
    "phase": {
        "platform": "sensor",
        "name": "Phase",
        "icon": "mdi:state-machine",
        "value_template": _template("value_json.phase"),
    },
    "progress": {
        "platform": "sensor",
        "name": "Progress",
        "icon": "mdi:progress-clock",
        "unit_of_measurement": "%",
        "value_template": _template("(100 * value_json.progress) | round | int", "phase", "progress"),
    },
    "finish_time": {
        "platform": "sensor",
        "name": "Finish time",
        "device_class": "timestamp",
        "value_template": _template(
            "(as_datetime(value_json.time) + timedelta(seconds=value_json.remaining_seconds)).isoformat()",
            "cycle",
            "remaining_seconds",
        ),
    },
    "problem": {
        "platform": "binary_sensor",
        "name": "Problem",
        "device_class": "problem",
        "value_template": _template("'ON' if value_json.alerts else 'OFF'"),
        "json_attributes_template": (
            "{{ {'alerts': value_json.alerts if value_json is defined else []} | tojson }}"
        ),
    },
}


def device_id(prefix: str, monitor: str, device: str) -> str:
    """Only `[a-z0-9_]`. The digest keeps apart names that differ in nothing else, such as `a b` and `a/b`."""
    readable = "_".join(re.findall("[a-z0-9]+", f"{monitor} {device}".lower()))[:READABLE_LENGTH]
    digest = hashlib.blake2b(json.dumps([prefix, monitor, device]).encode(), digest_size=8).hexdigest()
    return f"streamer_{readable}_{digest}"


def discovery_payload(id_: str, monitor: str, device: str, *, status: str, availability: str) -> bytes:
    """`status` and `availability` are topics."""
    components = {key: entity | {"unique_id": f"{id_}_{key}"} for key, entity in ENTITIES.items()}
    components["problem"]["json_attributes_topic"] = status
    return to_json(
        {
            "device": {"identifiers": [id_], "name": device, "manufacturer": "streamer", "model": monitor},
            "origin": ORIGIN,
            "state_topic": status,
            "availability_topic": availability,
            "components": components,
        }
    )
