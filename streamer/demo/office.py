"""The simulated devices: each is an endless series of watts, one value a second."""

import itertools
import random
from collections.abc import Iterator

Watts = Iterator[float]

# The office has been running for this long when the demo starts, so that there is something to see.
HISTORY_SECONDS = 720


def _steady(watts: float, seconds: int, rng: random.Random) -> Watts:
    return (round(max(0.0, rng.gauss(watts, 0.03 * watts + 0.2)), 1) for _ in range(seconds))


def _fuser_pulses(rng: random.Random) -> Watts:
    while True:
        yield from _steady(2, rng.randint(14, 24), rng)
        yield from _steady(340, 2, rng)


def _job(rng: random.Random) -> Watts:
    yield from _steady(590, 14, rng)
    yield from _steady(370, rng.randint(25, 50), rng)


def printer(rng: random.Random, asleep_for: int) -> Watts:
    while True:
        yield from _steady(1, asleep_for, rng)
        yield from _job(rng)
        yield from itertools.islice(_fuser_pulses(rng), 120)
        asleep_for = rng.randint(180, 420)


def sleepless_printer(rng: random.Random) -> Watts:
    yield from _steady(1, 20, rng)
    yield from _job(rng)
    yield from _fuser_pulses(rng)


def dishwasher(rng: random.Random) -> Watts:
    yield from _steady(0.5, HISTORY_SECONDS - 240, rng)
    while True:
        for watts, seconds in ((2000, 120), (110, 900), (2000, 90 * rng.randint(0, 1)), (30, 45), (0.5, 120)):
            yield from _steady(watts, seconds, rng)


def glasswasher(rng: random.Random) -> Watts:
    """So quick that its fifth cycle ends in the demo's first minutes."""
    while True:
        for watts, seconds in ((0.5, 60), (1800, 24), (250, 50), (900, 16)):
            yield from _steady(watts, seconds + rng.randint(0, 4), rng)


def devices() -> dict[str, Watts]:
    """By topic."""
    rng = random.Random(0)
    return {
        "simulated/printers/reception": printer(rng, HISTORY_SECONDS + 8),
        "simulated/printers/accounts": printer(rng, HISTORY_SECONDS - 150),
        "simulated/printers/library": sleepless_printer(rng),
        "simulated/kitchen/dishwasher": dishwasher(rng),
        "simulated/bar/glasswasher": glasswasher(rng),
    }
