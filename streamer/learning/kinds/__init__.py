"""The kinds of device, a file each: its words as `KIND`, and a `DeviceKind` that learns it."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from streamer.errors import InputError
from streamer.learning.kinds.base import DeviceKind
from streamer.learning.resampling import Resampler
from streamer.learning.segmentation.cycles import Segmentation
from streamer.learning.segmentation.rough import why_no_cycles


def _learners() -> Iterator[type[DeviceKind]]:
    for file in iter_modules(__path__, f"{__name__}."):
        for own in vars(import_module(file.name)).values():
            if isinstance(own, type) and own.__module__ == file.name and hasattr(own, "tried_at"):
                yield own


KINDS = tuple(sorted(_learners(), key=lambda kind: kind.tried_at))


def choose_kind(readings: Resampler, period: float | None = None) -> tuple[type[DeviceKind], Segmentation]:
    """The first kind whose claim the readings bear out, or the one that was given, and its cycles."""
    given = readings.guidance.kind
    candidates = [kind for kind in KINDS if given in (None, kind.name)]
    for kind in candidates:
        if found := kind.segment(readings, period):
            return kind, replace(found, kind=kind.name)
    if given and (found := candidates[0].segment(readings, period, is_given=True)):
        return candidates[0], replace(found, kind=given)
    raise InputError(why_no_cycles(readings))
