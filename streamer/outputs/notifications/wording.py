"""A digest in words."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from streamer.common.wording import duration
from streamer.engine.alert_table import BY_NAME, faults_among
from streamer.outputs.notifications.digest import Digest, Group
from streamer.outputs.notifications.message import Message, Severity
from streamer.outputs.notifications.notice import Device, Forecast
from streamer.outputs.notifications.selection import FLAPPING_MUST_LAST
from streamer.tracking.events import CycleRecord, Event
from streamer.tracking.names import ABNORMAL, ALERTS
from streamer.verdicts.memory import GOOD

MAX_LINES = 12
STALE_AFTER = 600.0

# Control characters, line breaks, and what turns the direction of the text around.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


class Line(NamedTuple):
    headline: str
    details: str


def compose(digest: Digest, device_of: Callable[[str, str], Device], now: float) -> Message:
    """The worst comes first. It is the title too, unless several devices have news."""
    groups = sorted(digest.groups.values(), key=lambda group: -group.severity)
    lines = [_line(group, device_of(*group.latest.key[:2]), now) for group in groups[:MAX_LINES]]
    body = [f"{line.headline}. {line.details}".strip() for line in lines]
    if len({key[:2] for key in digest.groups}) == 1:
        title, body[0] = lines[0].headline, lines[0].details or lines[0].headline
    else:
        title = _tally(groups) or "Events were missed"
    if len(groups) > MAX_LINES:
        body.append(f"And {len(groups) - MAX_LINES:,} more: {_tally(groups[MAX_LINES:])}.")
    if digest.missed:
        body.append(f"{digest.missed:,} older events were deleted while this channel could not be reached.")
    severity = max([group.severity for group in groups] + [Severity.warning] * bool(digest.missed))
    events = [
        {"monitor": notice.monitor, "name": device_of(*notice.key[:2]).label, **notice.json}
        for notice in digest.notices
    ]
    return Message(title, "\n".join(body), severity, events)


def _tally(groups: list[Group]) -> str:
    counts: Counter[tuple[str, str]] = Counter()
    for group in groups:
        if group.latest.subject == "finished":
            counts["run", "went wrong"] += group.wrong
            counts["run", "done"] += group.count - group.wrong
        elif group.latest.subject == "almost_done":
            counts["run", "almost done"] += 1
        else:
            counts["alert", "firing" if group.latest.subject == "alert" else "ended"] += 1
    return ", ".join(f"{n:,} {noun}{'s' * (n != 1)} {what}" for (noun, what), n in counts.items() if n)


def _line(group: Group, device: Device, now: float) -> Line:
    event = group.latest.event
    if isinstance(event, Forecast):
        headline, sentences = _almost_done(event, device)
    elif event.record:
        headline, sentences = _runs(group, event, event.record, device)
    elif group.latest.repeats:
        headline = f"{device.label}: the alert “{event.alert}” keeps firing"
        sentences = []
    else:
        headline, sentences = (_firing if event.kind == "firing" else _ended)(group, event, device)
    if group.repeats:
        times = f"{group.repeats:,} more time{'s' * (group.repeats > 1)}"
        sentences.append(f"it fired {times}, for less than {length(FLAPPING_MUST_LAST)}")
    if (age := now - device.host_time(event.time)) > STALE_AFTER:
        headline += f" ({'the last ' * (group.count + group.repeats > 1)}{duration(age)} ago)"
    details = " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)
    return Line(UNPRINTABLE.sub(" ", headline), UNPRINTABLE.sub(" ", details))


def _runs(group: Group, event: Event, record: CycleRecord, device: Device) -> tuple[str, list[str]]:
    trouble = _trouble(group.worst, device) if group.worst else ""
    warning = "it runs so often that its next runs are announced only if they go wrong" * group.latest.is_last
    if group.count > 1:
        total = f", {_energy(group.kwh)}" if group.kwh else ""
        outcome = f"{group.count:,} runs, of which {group.wrong:,} went wrong" if group.wrong else None
        which = f"run {group.worst.cycle}: {trouble}" if group.worst else ""
        last = f"the last took {_figures(record)}"
        return f"{device.label}: {outcome or f'{group.count:,} runs done'}{total}", [which, last, warning]
    if event.why:
        outcome = "was not followed to its end"
    elif event.kind == "abandoned" and group.wrong:
        outcome = "stopped early"
    else:
        outcome = "ended with a problem" if group.wrong else "done"
    about = _about_run(device, event.cycle, record.programme, event.cycle_id, record)
    return f"{device.label} {outcome}: {_figures(record)}", [trouble, about, warning]


def _trouble(event: Event, device: Device) -> str:
    record = event.record
    assert record
    found = [departure["why"] for departure in record.departures or () if record.abnormal]
    causes = [event.why, *map(device.with_given_names, found)]
    if alerts := [name for name in faults_among(record.alerts) if name != ALERTS[ABNORMAL] or not found]:
        causes.append(f"alerts during it: {', '.join(alerts)}")
    if record.marked:
        causes.append(f"it was marked “{record.marked}”")
    elif record.resembles:
        causes.append(f"it resembles “{record.resembles}”")
    otherwise = "it did not reach its end" if event.kind == "abandoned" else "it was abnormal"
    return "; ".join(filter(None, causes)) or otherwise


def _figures(record: CycleRecord) -> str:
    figures = "about " * record.estimated + length(record.ended_at - record.started_at)
    return figures if record.energy_kwh is None else f"{figures}, {_energy(record.energy_kwh)}"


def _about_run(
    device: Device,
    cycle: int | None,
    programme: str | None,
    batch: str | None = None,
    record: CycleRecord | None = None,
) -> str:
    cost, recipe = (record.cost, record.recipe) if record else (None, None)
    parts = [
        f"run {cycle}" if cycle else None,
        f"recipe “{recipe}”"
        if recipe
        else programme and f"programme “{device.preference.programme(programme)}”",
        batch and f"batch {batch}",
        f"cost {cost:.2f}" if cost and cost >= 0.005 else None,
        "marked good" if record and record.marked == GOOD else None,
    ]
    return ", ".join(filter(None, parts))


def _almost_done(forecast: Forecast, device: Device) -> tuple[str, list[str]]:
    minutes = max(round(forecast.remaining_seconds / 60), 1)
    about = _about_run(device, forecast.cycle, forecast.programme)
    return f"{device.label}: about {length(60 * minutes)} left", [about]


def _firing(group: Group, event: Event, device: Device) -> tuple[str, list[str]]:
    again = f"it has fired {group.count:,} times" * (group.count > 1)
    warning = f"it fires so often that it must now last {length(FLAPPING_MUST_LAST)} to be announced at once"
    sentences = [_reason(event, device), again, warning * group.latest.is_last]
    return f"{device.label} {BY_NAME[str(event.alert)].firing}", sentences


def _ended(group: Group, event: Event, device: Device) -> tuple[str, list[str]]:
    firing = group.worst
    if event.kind == "closed":
        headline, how = f"{device.label}: the alert “{event.alert}” was closed", "no recovery was seen"
    else:
        headline = f"{device.label} {BY_NAME[str(event.alert)].resolved}"
        how = "" if firing else f"the alert “{event.alert}” has ended"
    sentences = [event.why or "", how]
    if firing:
        times = f"{group.count:,} times, the last " * (group.count > 1)
        sentences.append(f"it fired {times}for {length(event.time - firing.time)}: {_reason(firing, device)}")
    return headline, sentences


def _reason(firing: Event, device: Device) -> str:
    return device.with_given_names(firing.why or "")


def length(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if seconds < 59.5 or hours >= 48:
        return duration(seconds)
    if not hours:
        return f"{minutes} min"
    return f"{hours} h {minutes:02}" if minutes else f"{hours} h"


def _energy(kwh: float) -> str:
    return f"{kwh:,.1f} kWh" if kwh >= 0.1 else f"{float(f'{1000 * kwh:.2g}'):g} Wh"
