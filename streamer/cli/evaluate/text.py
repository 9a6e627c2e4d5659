"""A trial's figures, for people."""

from collections.abc import Iterable, Sequence

from streamer.common.wording import printable, to_the_second
from streamer.tracking.events import Json

MAX_ROWS = 10  # of the missed faults, and of the false alarms
MAX_FAULTS = 20


def as_text(figures: Json) -> str:
    missed = [own for own in figures["wrong"] if own["fault"]]
    false = [own for own in figures["wrong"] if not own["fault"]]
    parts = [
        overview(figures),
        confusion(figures),
        _faults(figures["faults"]),
        _at_rates(figures),
        _wrong("Missed faults, from the lowest score", missed),
        _wrong("False alarms, from the highest score", false),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def overview(figures: Json) -> list[str]:
    learned, judged = figures["learned"], figures["judged"]
    aside = learned["cycles"] - learned["faulty"] - learned["kept"]
    lines = [
        f"Learned from the first {learned['cycles']:,} cycles: {learned['kept']:,} as healthy, "
        f"{learned['faulty']:,} as faults" + f", {aside:,} not used" * (aside > 0) + ".",
        f"Judged the {judged['cycles']:,} from {to_the_second(judged['since'])} UTC on, without their marks.",
    ]
    for name, words, truth in (
        ("caught", "Caught", "faulty"),
        ("false_alarms", "Falsely flagged", "healthy"),
    ):
        if own := figures[name]:
            likely = f"95% interval: {own['low']:.0%} to {own['high']:.0%}"
            lines.append(f"{words} {own['share']:.1%} of the {truth} cycles ({likely}).")
        else:
            lines.append(f"None of them is {truth}.")
    return lines


def confusion(figures: Json) -> list[str]:
    rows = [
        (truth, own["cycles"], own["flagged"], own["passed"], own["no_verdict"])
        for truth, own in figures["confusion"].items()
    ]
    return _table(("Really", "Cycles", "Flagged", "Passed", "No verdict"), rows, "<>>>>")


def _faults(faults: Sequence[Json]) -> list[str]:
    rows = [
        (own["name"], own["cycles"], own["flagged"], own["named"], own["examples"])
        for own in faults[:MAX_FAULTS]
    ]
    titles = ("Fault", "Cycles", "Flagged", "Named", "Examples learned")
    return _table(titles, rows, "<>>>>") + _more(len(faults) - MAX_FAULTS)


def _at_rates(figures: Json) -> list[str]:
    if not figures["at_rates"]:
        return []
    rows = [
        (f"{own['rate']:.0%} ({own['false_alarms']:,})", f"{own['streamer']:.0%}", f"{own['timer']:.0%}")
        for own in figures["at_rates"]
    ]
    rows.append(("AUROC", *(f"{own:.2f}" for own in figures["auroc"].values())))  # type: ignore[arg-type]
    return ["Faults caught at other limits:", *_table(("False alarms", "streamer", "A timer"), rows, "<>>")]


def _wrong(title: str, cycles: Sequence[Json]) -> list[str]:
    is_fleet = len({own["device"] for own in cycles}) > 1
    rows = [
        (
            own["device"] * is_fleet,
            own["cycle_id"] or "",
            to_the_second(own["started_at"]),
            "none" if own["score"] is None else f"{own['score']:.2f}",
            own["fault"] or "; ".join(filter(None, [*own["alerts"], own["why"]])),
        )
        for own in cycles[:MAX_ROWS]
    ]
    titles = (
        "Device",
        "Batch",
        "Started (UTC)",
        "Score",
        "Fault" if cycles and cycles[0]["fault"] else "Why",
    )
    return [f"{title}:", *_table(titles, rows, "<<<><"), *_more(len(cycles) - MAX_ROWS)] if rows else []


def _more(count: int) -> list[str]:
    return [f"  and {count:,} more, which --json lists"] * (count > 0)


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]], sides: str) -> list[str]:
    """Less the columns that are empty."""
    columns = []
    for title, cells, side in zip(titles, zip(*rows, strict=True), sides, strict=False):
        texts = [printable(str(cell)) for cell in (title, *cells)]
        if any(texts[1:]):
            columns.append([f"{text:{side}{max(map(len, texts))}}" for text in texts])
    return [f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True)]
