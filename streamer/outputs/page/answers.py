"""An operator's answer, checked as the command line checks it, and queued as a command."""

import asyncio
import dataclasses
from typing import Any

from pydantic import create_model

from streamer.common.documents import Section, validated
from streamer.errors import InputError
from streamer.monitor.answer_checks import OF_LEARNING, check_answer
from streamer.outputs.running import Running
from streamer.store.commands import enqueue
from streamer.store.database import opened_beside
from streamer.store.devices import device_id
from streamer.tracking.commands import (
    AcceptChange,
    ClearAbnormal,
    Command,
    JudgeAlert,
    MarkCycle,
    Mute,
    Rename,
    Retire,
)

COMMANDS: dict[str, type[Command]] = {
    kind.verb: kind
    for kind in (JudgeAlert, MarkCycle, AcceptChange, ClearAbnormal, Mute, Rename, Retire, *OF_LEARNING)
}


async def answer(daemon: Running, document: Any) -> bool:
    """Returns whether there is such a device. The command is on disk by then."""
    name, command = _parsed(document)
    if not (monitor := daemon.monitors.get(name)):
        return False
    device = monitor.table.snapshot(command.device, detailed=False)
    if not (device or isinstance(command, MarkCycle)):  # a device that has left keeps its cycles
        return False
    spec = monitor.table.group_of(command.device).spec
    running = int(device.cycles[0]) if device and device.in_cycle[0] else None

    def store() -> bool:
        with opened_beside(daemon.store.path.parent, "rw") as database:
            if not device_id(database, name, command.device):
                return False
            if not (isinstance(command, MarkCycle) and command.cycle == running):
                check_answer(database, monitor.monitor, command, lambda: spec)
            enqueue(database, name, command)
            return True

    is_queued = await asyncio.to_thread(store)
    daemon.house_needs_keeping.set()
    return is_queued


def _parsed(document: Any) -> tuple[str, Command]:
    if not isinstance(document, dict) or not (kind := COMMANDS.get(str(document.get("verb")))):
        raise InputError(f"verb: must be one of {', '.join(COMMANDS)}")
    fields: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(kind)}
    given = validated(create_model(kind.verb, __base__=Section, monitor=str, verb=str, **fields), document)
    values = given.model_dump()
    return values["monitor"], kind(**{name: values[name] for name in fields})
