"""A replay in a screenful, for people."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress

from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamer.common.wording import duration, printable, to_the_second
from streamer.replay.lines import Replay
from streamer.tracking.events import Json
from streamer.tracking.snapshots import Status

MAX_ROWS = 25
VERDICTS = {True: "abnormal", False: "healthy", None: "without a verdict"}


def print_summary(run: Replay, events: Iterable[Json]) -> None:
    records, alerts = [], []
    for event in events:
        if event["event"] == "firing":
            alerts.append((to_the_second(event["time"]), event["device"], event["alert"], event["why"]))
        elif "ended_at" in event:
            records.append(event)
    abnormal = [record for record in records if record["abnormal"]]
    last = list(run.statuses(run.devices))

    console = Console(highlight=False)
    which = ("Started (UTC)", "Device", "Batch")
    titles = (*which, "Programme", "Lasted", "kWh", "Outcome", "Verdict")
    _print_table(console, "Cycles", titles, map(_cycle_row, records))
    _print_table(console, "Abnormal cycles", (*which, "Score", "Why"), map(_abnormal_row, abnormal))
    _print_table(console, "Alerts", ("Time (UTC)", "Device", "Alert", "Why"), alerts)
    _print_table(console, "At the end", ("Device", "Phase", "Progress", "Path entropy"), map(_end_row, last))
    verdicts = Counter(VERDICTS[record["abnormal"]] for record in records)
    if verdicts.keys() <= {VERDICTS[None]}:  # the model judges none
        verdicts = Counter(record["event"] for record in records)
    verdicts["under way"] = sum(status["cycle"] is not None for status in last)
    fired = Counter(alert[2] for alert in alerts)
    console.print(f"Readings: {len(run.readings):,}. Cycles: {_counts(verdicts)}. Alerts: {_counts(fired)}.")
    console.print(
        "Pipe the output for a JSON line at each step, or add --events or --plot FILE.png.", style="dim"
    )


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common() if count) or "none"


def _which(record: Json) -> tuple[str, ...]:
    return to_the_second(record["started_at"]), record["device"], record.get("cycle_id", "")


def _cycle_row(record: Json) -> tuple[str, ...]:
    lasted = duration(record["duration_seconds"])
    energy = "" if record["energy_kwh"] is None else f"{record['energy_kwh']:.3g}"
    verdict = "" if record["abnormal"] is None else VERDICTS[record["abnormal"]]
    return *_which(record), record["programme"] or "", lasted, energy, record["event"], verdict


def _abnormal_row(record: Json) -> tuple[str, ...]:
    reasons = [own["why"] for own in record["departures"] or ()][:1]
    reasons += [f"it resembles {record['resembles']}"] * bool(record["resembles"])
    return *_which(record), "" if record["score"] is None else f"{record['score']:.3g}", "; ".join(reasons)


def _end_row(status: Status) -> tuple[str, ...]:
    progress = "idle" if status["cycle"] is None else f"{status['progress'] or 0:.0%}"
    entropy = "" if status["path_entropy_bits"] is None else f"{status['path_entropy_bits']:.2f} bits"
    return status["device"], status["phase"] or "", status.get("learning") or progress, entropy


def _print_table(
    console: Console, title: str, columns: tuple[str, ...], rows: Iterable[tuple[str, ...]]
) -> None:
    if not (rows := sorted(rows)):
        return
    shown = f" (the last {MAX_ROWS} of {len(rows):,})" if len(rows) > MAX_ROWS else ""
    rows = rows[-MAX_ROWS:]
    filled = [any(cells) for cells in zip(*rows, strict=True)]
    table = Table(
        *compress(columns, filled), title=title + shown, title_justify="left", title_style="bold", box=None
    )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in compress(row, filled)))
    console.print(table, "")
