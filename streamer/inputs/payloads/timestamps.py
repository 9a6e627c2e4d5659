"""The time that a payload gives itself."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from streamer.inputs.payloads.values import RejectedError, shown

LAST_SECOND = 1e11  # the year 5138. A larger number counts milliseconds, microseconds or nanoseconds.
_LAST_WHOLE_SECOND = int(LAST_SECOND)
CLOCK_JITTER = 300.0


class Timestamps:
    def __init__(self, timezone: str) -> None:
        self._zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
        self.was_zoneless = False  # the last text that was read
        self._in_repeated_hour: dict[str, float] = {}  # the last time of each device that is in it

    def read(self, stamp: Any, device: str, arrival: float) -> float:
        """Unix seconds."""
        if type(stamp) is int and 0 <= stamp < _LAST_WHOLE_SECOND:
            self.was_zoneless = False
            return float(stamp)
        try:
            if type(stamp) is str and not stamp.replace(".", "", 1).isdigit():
                seconds = self._from_text(stamp.strip(), device, arrival)
            else:
                self.was_zoneless = False
                seconds = -1.0 if isinstance(stamp, bool) else float(stamp)
                for _ in range(3):
                    if seconds < LAST_SECOND:
                        break
                    seconds /= 1000
        except (ValueError, TypeError, OverflowError):
            seconds = -1.0
        if not 0 <= seconds < LAST_SECOND:
            raise RejectedError(
                "bad_time", f"{shown(stamp)} is neither an ISO 8601 nor a Unix time since 1970"
            )
        return seconds

    def _from_text(self, text: str, device: str, arrival: float) -> float:
        moment = datetime.fromisoformat(text)
        self.was_zoneless = not moment.tzinfo
        if moment.tzinfo:
            return moment.timestamp()
        first = moment.replace(tzinfo=self._zone).timestamp()
        if self._zone is UTC:
            return first
        second = moment.replace(tzinfo=self._zone, fold=1).timestamp()
        if second <= first:
            self._in_repeated_hour.pop(device, None)
            return first
        # The clocks went back, and this time of day came twice.
        if (last := self._in_repeated_hour.get(device)) is None:
            is_second = abs(arrival - second) < (second - first) / 2
        else:
            is_second = first < last - CLOCK_JITTER
        self._in_repeated_hour[device] = second if is_second else first
        return self._in_repeated_hour[device]
