"""What a person's answers do to a device's memory, and to the limits of its other alerts."""

import math

import numpy as np

from streamer.engine.alert_table import ENDS_FROM, ENDS_UNTIL, SLOTS
from streamer.tracking.changes import Changes
from streamer.tracking.commands import AcceptChange, ClearAbnormal, Teach
from streamer.tracking.judging import Memories, allowances, last_fault_at, reached_by, with_allowance
from streamer.tracking.kernel.scores import AT_REST, SLOT_OF_TIMER
from streamer.tracking.names import ABNORMAL, DRIFTING
from streamer.tracking.notes import NoteReader
from streamer.tracking.rows import Rows
from streamer.verdicts.judge import Judge
from streamer.verdicts.memory import GOOD, Memory
from streamer.verdicts.signature import Signature

LATELY = 5  # cycles, which may be blips, or of a programme that the change does not touch


class Teacher:
    def __init__(self, rows: Rows, memories: Memories, notes: NoteReader) -> None:
        self._rows, self._memories, self._notes = rows, memories, notes

    def obey(self, command: Teach | AcceptChange | ClearAbnormal, changes: Changes) -> bool:
        """Returns whether the kernel's alerts are to end too. A device that has left still learns."""
        name, row = command.device, self._rows.of.get(command.device)
        if isinstance(command, Teach):
            return self._teach(command, changes, command.why)
        if row is None:
            return False
        if isinstance(command, ClearAbnormal):
            self._clear(row, changes, command.why)
            return False
        device, last = self._rows.device(row), int(self._rows.device(row).cycles)
        # With only `drifting` to settle, an earlier odd cycle is no part of the change.
        since = (
            last
            - bool(device.in_cycle)
            - (0 if device.firing[DRIFTING] and not device.firing[ABNORMAL] else LATELY)
        )
        ended = [
            signature
            for memory in self._memories.of(name).every()
            if memory.odd and (group := self._rows.group(row).for_recipe(memory.odd[-1].recipe))
            for signature in cycles_of_a_change(memory, since, group.judge)
        ]
        has_alerted = last_fault_at(device) > device.cycle_start
        open_cycle = int(device.cycles) if device.in_cycle and has_alerted else None
        lesson = Teach(name, GOOD, tuple(ended), open_cycle, ends_alerts=True, moves_baseline=True)
        return self._teach(lesson, changes, command.why)

    def _teach(self, lesson: Teach, changes: Changes, why: str) -> bool:
        memories, row = self._memories.changing(lesson.device, changes), self._rows.of.get(lesson.device)
        for signature in (ended := self._concerned(lesson, row)):
            memories.mark(signature, lesson.word)
            changes.marked.append((lesson.device, signature.cycle, lesson.word))
        if row is None:
            for memory in memories.every() if lesson.moves_baseline else ():
                memory.move_baseline()
            return False
        device, is_good = self._rows.device(row), lesson.word == GOOD
        memory = memories.of(recipe := self._rows.group(row).recipe)
        if lesson.moves_baseline:
            memories.of(int(device.drifted_recipe) if device.firing[DRIFTING] else recipe).move_baseline()
        device.allowed[:] = allowances(memory)
        changes.changed.add(lesson.device)
        is_open = bool(device.in_cycle) and lesson.open_cycle == device.cycles
        if is_open:
            memory.await_end(int(device.cycles), lesson.word, max(device.last_step, last_fault_at(device)))
            if is_good:  # if it has gone quiet, it has ended
                ends = [ENDS_FROM, ENDS_UNTIL]
                allowed = with_allowance(reached_by(device))[ends]
                device.allowed[ends] = np.maximum(device.allowed[ends], allowed)
            device.is_marked = lesson.word is not None
        if lesson.moves_baseline:
            self._notes.end_alert(row, DRIFTING, changes, why)
        is_last = any(own.cycle == device.cycles - bool(device.in_cycle) for own in ended)
        if is_good and (is_open or is_last or lesson.ends_alerts):
            self._clear(row, changes, why)
        return is_good and (is_open or lesson.ends_alerts)

    def _concerned(self, lesson: Teach, row: int | None) -> list[Signature]:
        """An alert may go on through another fault, of which calling it false says nothing."""
        if lesson.word != GOOD or lesson.moves_baseline or len(lesson.ended) < 2:
            return list(lesson.ended)
        first, *later = lesson.ended
        group = None if row is None else self._rows.group(row).for_recipe(first.recipe)
        return [first, *(group.judge.those_like(first, later) if group and group.judge else ())]

    def _clear(self, row: int, changes: Changes, why: str) -> None:
        device = self._rows.device(row)
        device.suspicion, device.is_cleared = 0.0, bool(device.firing[ABNORMAL])
        self._notes.end_alert(row, ABNORMAL, changes, why)
        changes.changed.add(self._rows.names[row])


def cycles_of_a_change(memory: Memory, since: int, judge: Judge | None) -> list[Signature]:
    """The last odd cycle from this number on, and the earlier ones that are like it."""
    unmarked = [own for own in memory.odd if own.cycle not in memory.marks]
    if not unmarked or (last := unmarked[-1]).cycle < since:
        return []
    return [*(judge.those_like(last, unmarked[:-1]) if judge else []), last]


def without_features(cycle: int, started_at: float, ended_at: float) -> Signature:
    """For a cycle from before the device had a model. A mark on it still tells learning what to take."""
    return Signature(cycle, started_at, ended_at, 0, np.zeros(0), np.zeros(0))


def of_a_rest(since: float, until: float) -> Signature:
    """For a stall between two cycles. Its number is no cycle's."""
    reached = np.full(SLOTS, -math.inf)
    reached[SLOT_OF_TIMER[AT_REST]] = until - since
    return Signature(-(2**40) - round(since), since, until, 0, np.zeros(0), reached)
