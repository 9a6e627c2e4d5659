"""streamer alert, mark, mute, name and kind: an operator's answers, which the page offers too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamer.cli.device_argument import Device
from streamer.cli.models import TAKES_EFFECT, MonitorName
from streamer.cli.retire import monitor_watching
from streamer.cli.run import ConfigFile
from streamer.errors import InputError
from streamer.tracking.kind_table import KIND_CHOICES

if TYPE_CHECKING:
    from streamer.tracking.commands import Command

MAX_LISTED = 20

AlertNumber = Annotated[
    int | None,
    typer.Option(
        "--id", metavar="N", min=-(2**62), max=2**62, help="As `list` shows it. By default the latest."
    ),
]

alert = typer.Typer(no_args_is_help=True, help="A device's alerts, and whether each was real.")


@alert.command("list")
def list_alerts(config: ConfigFile, device: Device, monitor: MonitorName = None) -> None:
    """Show a device's latest alerts, with their reasons."""
    from streamer.common.wording import rfc3339
    from streamer.config import load_config
    from streamer.store.database import opened_beside
    from streamer.store.devices import device_id
    from streamer.store.records import latest_alerts

    with opened_beside(load_config(config).state_dir) as database:
        id_ = device_id(database, monitor_watching(database, device, monitor, or_once=True), device)
        found = latest_alerts(database, id_ or 0, MAX_LISTED)
    for own in found:
        fired = "long ago" if own.fired_at is None else rfc3339(round(own.fired_at))
        notes = ["firing"] * (own.ended_at is None) + [f"judged {own.judged}"] * bool(own.judged)
        print(f"{own.id:6}  {fired}  {', '.join([own.alert, *notes])}: {own.why}")
    if not found:
        print(f"{device!r} has had no alert.")


@alert.command("false")
def false_alert(
    config: ConfigFile, device: Device, number: AlertNumber = None, monitor: MonitorName = None
) -> None:
    """Nothing was wrong. Its runs are marked good, and runs like them are healthy from now on."""
    _judge(config, monitor, device, number, is_real=False)


@alert.command("real")
def real_alert(
    config: ConfigFile, device: Device, number: AlertNumber = None, monitor: MonitorName = None
) -> None:
    """Something was wrong. Its runs are marked bad, and no model learns from them."""
    _judge(config, monitor, device, number, is_real=True)


def _judge(config: Path, monitor: str | None, device: str, number: int | None, *, is_real: bool) -> None:
    from streamer.config import load_config
    from streamer.store.database import opened_beside
    from streamer.store.devices import device_id
    from streamer.store.records import find_alert
    from streamer.tracking.commands import JudgeAlert

    with opened_beside(load_config(config).state_dir) as database:
        id_ = device_id(database, monitor_watching(database, device, monitor), device)
        if not (found := find_alert(database, id_ or 0, number)):
            raise InputError(f"{device!r} has had no alert{f' {number}' if number else ''}")
    ask(config, monitor, JudgeAlert(device, found.id, is_real))
    word = "real" if is_real else "false"
    print(f"Alert {found.id} of {device!r}, {found.alert}, is to count as {word}. {TAKES_EFFECT}")


def mark(
    config: ConfigFile,
    device: Device,
    cycle: Annotated[int, typer.Argument(help="Its number, as `streamer cycles` shows it.")],
    word: Annotated[str, typer.Argument(help='good, bad, or the name of a fault. "" takes a mark back.')],
    monitor: MonitorName = None,
) -> None:
    """Say what a cycle was. Later ones like a good one are healthy, and those like a fault get its name."""
    from streamer.tracking.commands import MarkCycle

    ask(config, monitor, command := MarkCycle(device, cycle, word))
    what = f"be marked {command.word!r}" if command.word else "lose its mark"
    print(f"Cycle {cycle} of {device!r} is to {what}. {TAKES_EFFECT}")


def mute(
    config: ConfigFile,
    device: Device,
    duration: Annotated[str, typer.Argument(metavar="TIME", help="Such as 8h or 14d. 0 ends a mute.")],
    monitor: MonitorName = None,
) -> None:
    """Send no notification of a device for a time. It is still watched, and its records are kept."""
    from pydantic import TypeAdapter, ValidationError

    from streamer.common.documents import Seconds
    from streamer.tracking.commands import Mute

    try:
        seconds = TypeAdapter(Seconds).validate_python(duration)
    except ValidationError:
        raise InputError(f"{duration[:40]!r} is not a time; write 30m, 8h or 14d") from None
    ask(config, monitor, Mute(device, seconds))
    print(f"{device!r} is to be {f'muted for {duration}' if seconds else 'heard again'}. {TAKES_EFFECT}")


def name(
    config: ConfigFile,
    device: Device,
    new: Annotated[str, typer.Argument(metavar="NAME", help='"" takes a name back.')],
    programme: Annotated[str | None, typer.Option(metavar="OLD", help="Name this programme instead.")] = None,
    phase: Annotated[str | None, typer.Option(metavar="OLD", help="Name this phase instead.")] = None,
    monitor: MonitorName = None,
) -> None:
    """Name a device, or one of its programmes or phases, for the page and for notifications."""
    from streamer.tracking.commands import Rename

    if programme and phase:
        raise InputError("give --programme or --phase, and not both")
    command = Rename(
        device, "programme" if programme else "phase" if phase else "device", programme or phase or "", new
    )
    ask(config, monitor, command)
    called = f"be called {new!r}" if new else "lose the name that it was given"
    print(f"The {command.what} {command.old or device!r} is to {called}. {TAKES_EFFECT}")


def kind(
    config: ConfigFile,
    device: Device,
    kind: Annotated[str, typer.Argument(metavar="KIND", help=f"{KIND_CHOICES}; auto goes by its readings.")],
    monitor: MonitorName = None,
) -> None:
    """Say what kind of device a self-learning one is. It learns again from the readings that it has."""
    from streamer.tracking.commands import SetKind

    ask(config, monitor, SetKind(device, None if kind.lower() == "auto" else kind.lower()))
    print(f"The kind of {device!r} is to be {kind}. {TAKES_EFFECT}")


def ask(config: Path, monitor: str | None, command: "Command") -> None:
    from streamer.config import load_config
    from streamer.monitor.answer_checks import check_answer, stored_model
    from streamer.store.commands import enqueue
    from streamer.store.database import opened_beside
    from streamer.tracking.commands import MarkCycle

    settings = load_config(config)
    with opened_beside(settings.state_dir, "rw") as database:
        is_mark = isinstance(command, MarkCycle)
        found = settings.monitor(monitor_watching(database, command.device, monitor, or_once=is_mark))
        check_answer(database, found, command, lambda: stored_model(database, found, command.device))
        enqueue(database, found.name, command)
