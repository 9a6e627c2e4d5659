"""Commands over MQTT, which `mqtt.commands` allows: the "false alarm" button."""

from urllib.parse import unquote

from streamer.common.logs import RepeatedFaults
from streamer.inputs.mqtt.link import Message
from streamer.outputs.running import Running
from streamer.store.commands import enqueue
from streamer.store.records import firing_or_latest
from streamer.tracking.commands import JudgeAlert

FALSE_ALARM = b"false_alarm"


class CommandListener:
    def __init__(self, prefix: str, daemon: Running) -> None:
        self.filter = f"{prefix}/+/+/command"
        self._daemon, self._faults = daemon, RepeatedFaults()

    def on_message(self, message: Message) -> None:
        if not message.payload:
            return  # someone has cleared a retained one
        name, device, _ = map(unquote, message.topic.split("/")[-3:])
        if not (monitor := self._daemon.monitors.get(name)) or device not in monitor.table:
            return  # it may be another daemon's
        if message.retain:
            self._ignore(message, "it is retained, so it may be about an earlier alert")
        elif message.payload.strip() != FALSE_ALARM:
            self._ignore(message, f"the only command is {FALSE_ALARM.decode()}")
        elif not (alerts := firing_or_latest(self._daemon.store, monitor.devices.ids[device])):
            self._ignore(message, "the device has had no alert")
        else:
            with self._daemon.store.transaction():
                for alert in alerts:
                    if alert.judged != "false":
                        enqueue(self._daemon.store, name, JudgeAlert(device, alert.id, is_real=False))
            self._daemon.house_needs_keeping.set()

    def _ignore(self, message: Message, cause: str) -> None:
        self._faults.report(cause, "command ignored", topic=message.topic, cause=cause)
