"""How a model grows from 3, 5, 10 and 30 cycles: learned from the last before a date, assessed after it.

So few cycles depend on what happened to be run just then, so it takes five dates.

python -m benchmarks.cycles_growth [SHARED]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.scoreboard.appliance_history import REFIT
from streamer.inputs.files import read_recordings
from streamer.learning.pipeline import assess, learn, look_over

MARGIN = 600  # seconds of rest before a cycle
DATES = 0.4, 0.5, 0.6, 0.7, 0.8  # as shares of the cycles


def between(recording, first, last):
    kept = (first <= recording.times) & (recording.times < last)
    columns = {name: getattr(recording, name)[kept] for name in ("times", "device_rows", "values")}
    return replace(recording, **columns)


def figures(found):
    """Medians over the dates, but for the worst error, and the pooled shares of alarms and stalls."""

    def each(field):
        return np.array([getattr(own, field) for own in found])

    errors = each("error_seconds") / each("timer_error_seconds")
    return (
        f"{np.median(errors):.2f} | {errors.max():.2f} | {np.median(each('coverage')):.0%} "
        f"| {each('false_alarms').sum() / each('cycles').sum():.1%} "
        f"| {each('stalls_caught').sum() / each('stalls').sum():.0%} "
        f"| {np.median(each('stall_delay_seconds')) / 60:.0f}"
    )


def main(shared):
    for name in REFIT:
        recording = read_recordings([shared / f"data/refit/{name}.csv.gz"])
        cycles = look_over(recording).cycles
        starts = [cycle.start - MARGIN for cycle in cycles if not cycle.flaw]
        for count in (3, 5, 10, 30):
            found = []
            for split in (int(share * len(starts)) for share in DATES):
                model = learn(between(recording, starts[split - count], starts[split])).model
                found.append(assess(model, between(recording, starts[split], recording.times[-1])))
            print(f"| {name} | {count} | {figures(found)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
