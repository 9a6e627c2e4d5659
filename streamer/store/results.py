"""How a cycle counts, for one event and as SQL over many records. A person's mark overrules the verdict."""

from typing import Literal

from streamer.engine.alert_table import FAULTS, faults_among
from streamer.tracking.events import Event
from streamer.verdicts.memory import BAD, GOOD

Result = Literal["good", "abnormal", "other"]
RESULTS: tuple[Result, ...] = ("good", "abnormal", "other")


def field(name: str) -> str:
    return f"json_extract(CAST(cycles.json AS TEXT), '$.{name}')"


FAULT_NAMES = ", ".join(f"'{name}'" for name in FAULTS)
HAS_FAULT = (
    f"EXISTS (SELECT 1 FROM json_each(CAST(cycles.json AS TEXT), '$.alerts') WHERE value IN ({FAULT_NAMES}))"
)
_IS_MARKED_FAULTY = f"{field('marked')} != '{GOOD}'"  # NULL without a mark
IS_ABNORMAL = f"coalesce({_IS_MARKED_FAULTY}, {field('abnormal')} IS 1)"
IS_TROUBLED = (
    f"coalesce({_IS_MARKED_FAULTY}, outcome = 'abandoned' OR {field('abnormal')} IS 1 OR {HAS_FAULT})"
)
RESULT = (
    f"CASE WHEN {IS_ABNORMAL} THEN 'abnormal' WHEN {IS_TROUBLED} THEN 'other' "
    f"WHEN coalesce({field('marked')}, {field('abnormal')}) NOTNULL THEN 'good' ELSE 'other' END"
)


def is_troubled(ended: Event) -> bool:
    record = ended.record
    assert record
    if record.marked:
        return record.marked != GOOD
    return bool(ended.kind == "abandoned" or record.abnormal or faults_among(record.alerts or ()))


def result_of(ended: Event) -> Result:
    """`other` is a cycle without a verdict, or one that was not abnormal and yet had trouble."""
    record = ended.record
    assert record
    if record.marked:
        return "good" if record.marked == GOOD else "abnormal"
    if record.abnormal:
        return "abnormal"
    return "other" if record.abnormal is None or is_troubled(ended) else "good"


def cause_of(troubled: Event) -> str:
    """The most telling name for its trouble, by which such cycles are counted."""
    record = troubled.record
    assert record
    causes = [
        record.marked if record.marked != BAD else None,
        record.resembles,
        *(own["value"] for own in record.departures or () if record.abnormal),
        *faults_among(record.alerts or ()),
        "abandoned" if troubled.kind == "abandoned" else None,
    ]
    return next(filter(None, causes), "marked bad" if record.marked else "abnormal")


def in_words(ended: Event) -> str:
    """Such as "finished, abnormal, resembles worn bit"."""
    record = ended.record
    assert record
    if record.marked:
        return f"{ended.kind}, marked {record.marked}"
    words = [ended.kind, *["abnormal"] * bool(record.abnormal), *(record.alerts or ())]
    return ", ".join(dict.fromkeys(words + [f"resembles {record.resembles}"] * bool(record.resembles)))
