"""What each of an operator's answers does to a monitor."""

import math
from collections.abc import Callable

from streamer.common.logs import log
from streamer.engine.alert_table import BY_NAME
from streamer.monitor.trainer import Trainer
from streamer.store.database import Database
from streamer.store.devices import device_id
from streamer.store.preferences import Preferences
from streamer.store.records import AlertRecord, find_alert, judge_alert, signed_cycles
from streamer.tracking.commands import (
    AcceptChange,
    ClearAbnormal,
    Command,
    JudgeAlert,
    MarkCycle,
    Mute,
    Rename,
    Retire,
    SetKind,
    Teach,
)
from streamer.tracking.events import CycleRecord, Event
from streamer.tracking.readings import Moment
from streamer.tracking.table import DeviceTable, TableCommand
from streamer.tracking.teaching import of_a_rest, without_features
from streamer.verdicts.memory import BAD, GOOD
from streamer.verdicts.signature import Signature

MAX_CONCERNED = 16  # cycles of one alert, from its first

Execute = Callable[[TableCommand | None, Moment], None]


class Answers:
    def __init__(
        self,
        monitor: str,
        database: Database,
        table: DeviceTable,
        preferences: Preferences,
        trainer: Trainer | None,
        execute: Execute,
    ) -> None:
        self._monitor, self._database, self._table = monitor, database, table
        self._preferences, self._trainer, self._execute = preferences, trainer, execute

    def obey(self, command: Command, now: Moment) -> None:
        name = command.device
        log.info(f"told to {command.verb}", monitor=self._monitor, device=name)
        if isinstance(command, Retire | ClearAbnormal | AcceptChange):
            self._execute(command, now)
            return
        if not (id_ := device_id(self._database, self._monitor, name)):
            return
        if isinstance(command, MarkCycle):
            ended = signed_cycles(self._database, id_, command.cycle, command.cycle, 1)
            self._execute(Teach(name, command.word, tuple(map(_signature, ended)), command.cycle), now)
            return
        if isinstance(command, JudgeAlert):
            self._judge(command, id_, now)
            return
        if isinstance(command, Mute | Rename | SetKind):
            kind = self._preferences.of(name).kind
            self._preferences.obey(command, id_, now.time)
            if self._preferences.of(name).kind == kind:
                return
        if self._trainer:
            self._execute(self._trainer.obey(command, self._time_of(name, now), now), now)
            self._trainer.follow_guidance(name, self._table.snapshot(name, detailed=False), now)

    def _time_of(self, name: str, now: Moment) -> float | None:
        device = self._table.snapshot(name, detailed=False)
        return float(device.clocks(now.connected)[0]) if device else None

    def _judge(self, command: JudgeAlert, id_: int, now: Moment) -> None:
        if not (alert := find_alert(self._database, id_, command.alert)):
            return
        is_fault = judge_alert(self._database, id_, alert, is_real=command.is_real)
        name, is_firing, word = command.device, alert.ended_at is None, BAD if is_fault else GOOD
        if not BY_NAME[alert.alert].is_fault:
            if alert.alert == "drifting" and not command.is_real:
                self._execute(Teach(name, None, moves_baseline=True), now)
        elif alert.cycle is None:
            if alert.since is not None and (until := alert.ended_at or self._time_of(name, now)):
                rest = of_a_rest(alert.since, until)
                self._execute(Teach(name, None if is_fault else GOOD, (rest,), ends_alerts=is_firing), now)
        else:
            device = self._table.snapshot(name, detailed=False)
            latest = int(device.cycles[0]) if device else alert.cycle
            # `abnormal` goes on into a cycle that has not been judged yet.
            is_open = latest == alert.cycle or (is_firing and alert.alert != "abnormal")
            ended = [
                _signature(own)
                for own in signed_cycles(
                    self._database, id_, alert.cycle, alert.cycle + MAX_CONCERNED, MAX_CONCERNED + 1
                )
                if own.record
                and _is_concerned(own.record, alert)
                and own.record.marked in (None, GOOD, BAD)  # a fault's name says more
            ]
            self._execute(
                Teach(name, word, tuple(ended), latest if is_open else None, ends_alerts=is_firing), now
            )


def _is_concerned(record: CycleRecord, alert: AlertRecord) -> bool:
    return alert.alert in record.alerts and record.started_at <= (alert.ended_at or math.inf)


def _signature(event: Event) -> Signature:
    assert event.record
    return event.record.signature or without_features(
        event.cycle or 0, event.record.started_at, event.record.ended_at
    )
