"""Simulated print logs, each from a different mechanism, none of them the policy's own model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

HOUR, DAY, WEEK = 3600.0, 86400.0, 604800.0
MONDAY = 1_767_571_200.0  # 2026-01-05 00:00 UTC

Log = tuple[np.ndarray, np.ndarray]  # the start and the end of each job


def _sitting(random, start, more, pause, spread=1.0):
    """One person prints a document, and then another with probability `more`."""
    pauses = random.lognormal(np.log(pause), spread, random.geometric(1 - more) - 1)
    return start + np.concatenate([[0], np.cumsum(pauses)])


def _logged(random, times, jobs, resolution=1, with_end=False) -> Log:
    starts = np.sort(np.concatenate(times))[:jobs] + MONDAY
    ends = starts + (random.lognormal(2.3, 0.8, len(starts)) if with_end else 0)
    return starts // resolution * resolution, ends // resolution * resolution


def _staff(random, jobs, people, sittings_a_day):
    appetite = random.lognormal(0, 1, people)
    appetite *= sittings_a_day / appetite.sum()
    arrives, more = random.normal(8.5, 0.7, people), random.beta(3, 4, people)
    pause = random.lognormal(np.log(50), 0.7, people)
    times, day = [], 0
    while sum(map(len, times)) < jobs:
        for person in np.flatnonzero(random.random(people) < (0.8 if day % 7 < 5 else 0.03)):
            count = random.poisson(appetite[person] * random.gamma(1.2, 1 / 1.2))
            hours = arrives[person] + random.uniform(0, 8, count)
            for hour in hours + (hours > 12.2):
                times.append(_sitting(random, day * DAY + hour * HOUR, more[person], pause[person], 1.2))
        day += 1
    return times


def team(random, jobs) -> Log:
    """Twenty people with their own hours and habits; seconds, with ends."""
    return _logged(random, _staff(random, jobs, 20, 45), jobs, with_end=True)


def small_office(random, jobs) -> Log:
    """Four people, a dozen jobs a day; minutes."""
    return _logged(random, _staff(random, jobs, 4, 9), jobs, resolution=60)


def library(random, jobs) -> Log:
    """Rushes before each lecture, long opening hours, and use that drifts over the term; minutes."""
    times, level, day = [], 0.0, 0
    while sum(map(len, times)) < jobs:
        level = 0.9 * level + random.normal(0, 0.3)
        count = random.poisson(80 * np.exp(level) * (1, 1, 1, 1, 0.6, 0.15, 0.3)[day % 7])
        rush = random.choice([9, 10.5, 12, 13.5, 15], count) - random.exponential(0.2, count)
        hours = np.where(random.random(count) < 0.35, rush, random.triangular(7.5, 12, 23, count))
        times += [_sitting(random, day * DAY + hour * HOUR, 0.3, 45) for hour in hours]
        day += 1
    return _logged(random, times, jobs, resolution=60)


def cascade(random, jobs) -> Log:
    """Each job begets others after a power-law delay (a Hawkes process); seconds."""
    days = np.flatnonzero(np.arange(jobs // 20) % 7 < 5)
    born = np.repeat(days, random.poisson(9, len(days))) * DAY
    born += random.normal(13, 2.5, len(born)) * HOUR
    times = []
    while len(born):
        times.append(born)
        born = np.repeat(born, random.poisson(0.8, len(born)))
        born = born + 25 * random.pareto(0.5, len(born))
        born = born[(born % DAY > 7 * HOUR) & (born % DAY < 20 * HOUR) | (random.random(len(born)) < 0.05)]
    return _logged(random, times, jobs)


def accounts(random, jobs) -> Log:
    """A few people, runs of invoices at a steady pace, and a nightly report; seconds."""
    times = _staff(random, jobs, 6, 18)
    for day in range(int(max(map(max, times)) // DAY)):
        times.append(np.array([day * DAY + 2 * HOUR + random.uniform(0, 20)]))
        for hour in random.uniform(8, 17, random.poisson(1.2 * (day % 7 < 5))):
            pace = random.choice([4, 35, 140])
            times.append(_sitting(random, day * DAY + hour * HOUR, 0.93, pace, 0.4))
    return _logged(random, times, jobs)


def moved(random, jobs) -> Log:
    """The printer moves from a quiet room to a busy one, on a later shift, during the replay; seconds."""
    before = np.sort(np.concatenate(_staff(random, jobs * 0.6, 5, 14)))
    offset = (before[-1] // WEEK + 1) * WEEK + 5 * HOUR
    return _logged(random, [before, np.concatenate(_staff(random, jobs, 30, 110)) + offset], jobs)


def spells(random, jobs) -> Log:
    """Busy, ordinary and slack spells that ignore the clock; seconds, with ends."""
    medians = np.repeat(random.choice([25, 250, 2500], jobs), random.geometric(0.12, jobs))[:jobs]
    return _logged(random, [np.cumsum(random.lognormal(np.log(medians), 1.3))], jobs, with_end=True)


OFFICES: list[Callable[..., Log]] = [team, small_office, library, cascade, accounts, moved, spells]

# Gaps with no memory at all, in units of the break-even time.
INDEPENDENT = {
    "exponential, mean 0.5": lambda random, count: random.exponential(0.5, count),
    "exponential, mean 1": lambda random, count: random.exponential(1, count),
    "exponential, mean 3": lambda random, count: random.exponential(3, count),
    "Weibull": lambda random, count: 2 * random.weibull(0.5, count),
    "lognormal": lambda random, count: random.lognormal(-0.9, 1.5, count),
    "Lomax, best at break-even": lambda random, count: random.pareto(2, count),
    "short or very long": lambda random, count: (
        random.uniform(0, 1, count) * random.choice([1, 200], count, p=[0.8, 0.2])
    ),
}


def kettle(shared: Path) -> Log:
    """The minutes in which the REFIT kettle was on."""
    import pandas as pd

    table = pd.read_csv(shared / "data/refit/house2-kettle.csv.gz")
    on = pd.to_datetime(table["time"][table["power"] > 500], utc=True)
    starts = (on - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    return starts, starts + 60
