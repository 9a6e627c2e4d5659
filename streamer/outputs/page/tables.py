"""The tables of alerts and of kinds, as a module that the page imports."""

import json

from streamer.engine.alert_table import ALERT_TABLE
from streamer.tracking.kind_table import KIND_TABLE


def tables_module() -> str:
    tables = {
        "ALERTS": {alert.name: alert._asdict() for alert in ALERT_TABLE},
        "KINDS": [kind._asdict() | {"choice": kind.choice} for kind in KIND_TABLE],
    }
    return "".join(f"export const {name} = {json.dumps(table)};\n" for name, table in tables.items())
