"""Times and names in words."""

import unicodedata
from datetime import UTC, datetime, timedelta
from functools import lru_cache

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@lru_cache(maxsize=64)
def rfc3339(time: float) -> str:
    seconds = min(max(time, -2e10), 2e11)  # no clock, however wrong, may leave the calendar
    return (EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1 if seconds < 10 * length else 0):g} {unit}"
    return (
        f"{round(seconds, 1):g} s"
        if seconds >= 2
        else f"{seconds:.2g} s"
        if seconds < 1
        else f"{seconds:.3g} s"
    )


def printable(name: str) -> str:
    """A user's text, with nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name)


def to_the_second(time: str) -> str:
    """An RFC 3339 time, for a table."""
    return time[:19].replace("T", " ")


def plain_letters(name: str) -> str:
    """Without case, accents and punctuation, as Home Assistant makes `zoe_s_phone` of "Zoë's phone"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold()))) or name
