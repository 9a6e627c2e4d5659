"""A printer that jams and then says no more, as a bridge would write it to Kafka."""

import json

START = 1_772_442_000
PRINTERS = {
    "name": "printers",
    "topic": "office/power",
    "device": "id",
    "value": "w",
    "model": "laser-printer",
    "reports": "on_change",
    "alerts": {"stalled": {"phases": {"printing": "10m"}}, "silent": {"after": "1h"}},
}
JAM = [(second, 1) for second in range(0, 60, 2)] + [(second, 380) for second in range(60, 180, 2)]


def record(device, second, watts, topic="office/power"):
    payload = json.dumps({"id": device, "w": watts}, ensure_ascii=False)
    return json.dumps(
        {"topic": topic, "payload": payload, "timestamp": 1000 * (START + second)}, ensure_ascii=False
    )
