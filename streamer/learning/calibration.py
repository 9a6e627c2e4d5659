"""Alert limits and the width of the interval, from cycles that the model was not fitted to."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamer.common.tuning import Tunable
from streamer.jit.arrays import Floats
from streamer.learning.evaluation.held_out import HeldOutRun
from streamer.learning.lengths import longest_healthy
from streamer.learning.segmentation.cycles import Segmentation
from streamer.tracking.names import HIGH, LOW, MIN_WIDTH

DAY = 86400.0


class Tuning(Tunable):
    # How the false alarms that are allowed are shared among the limits. Being stuck is the commonest fault.
    repeats, lesser = 0.6, 0.1
    repeats_unit = 3.5  # bits: the margin on repetition
    few = 4  # with this many cycles, the margins on being held up are doubled
    unexplained_steps = 3  # a surprise must last so long, since one reading may be a glitch
    uncertain_steps = 15  # doubt must last so long, since programmes open alike
    uncertain_unit, least_uncertain = 0.25, 1.5  # bits: doubt between two phases is no fault
    held_unit = 0.04  # of a cycle: the margin on being held up
    door = 3  # margins: a person may open the door, so any cycle may pause for so long
    brief_phase = 0.5  # of a cycle: no limit on a phase is lower
    min_spot_interval = 4.0  # seconds: a fuser's pulse lasts about three
    pulse_share = 0.06  # of the time, for a printer that keeps warm
    chance_rests = 0.1  # in a day: how often so many pulses in a row are missed that they pass for a rest
    busier, min_restless = 2.0, 3 * 3600.0  # a day may be this much busier than any so far
    unseen_variety = 2.0  # over the number of cycles: a few alike do not show how unlike the next may be
    max_coverage = 0.9  # the most that few cycles may ask of the 80% interval
    widening = (-0.3, 3)  # its limits, so that a few odd cycles leave an interval that says something


def limit(highest: Sequence[float] | Floats, rate: float, unit: float) -> float:
    """A level that a share `rate` of new cycles will pass, given the highest that each past one reached.

    It is the conformal rank, interpolated, where there are cycles enough for one. Beyond the highest seen,
    the tail is taken to fall by a factor of e with each `unit`.
    """
    ranked, expected = np.sort(highest), rate * (len(highest) + 1)
    at_rank = np.interp(len(ranked) - expected, np.arange(len(ranked)), ranked)
    return float(at_rank + unit * math.log1p(1 / expected))


def alerts(runs: Sequence[HeldOutRun], rate: float, max_bits: float, has_setbacks: bool) -> dict[str, Any]:
    period, lengths = runs[0].period, [run.length for run in runs]
    usual = float(np.median(lengths)) * period
    surprise = [_sustained(run.devices.surprise, Tuning.unexplained_steps) for run in runs]
    entropy = [_sustained(t.devices.phase_entropy * t.devices.in_cycle, Tuning.uncertain_steps) for t in runs]
    found: dict[str, Any] = {
        "uncertain": {
            "above_bits": round(
                max(limit(entropy, Tuning.lesser * rate, Tuning.uncertain_unit), Tuning.least_uncertain), 2
            ),
            "for": Tuning.uncertain_steps * period,
        },
        "unexplained": {
            "above_bits": round(min(limit(surprise, Tuning.lesser * rate, 1.0) + 1, max_bits), 2),
            "for": Tuning.unexplained_steps * period,
        },
    }
    if has_setbacks:
        widened = 1 + Tuning.few / len(runs)
        unit, bits = max(Tuning.held_unit * usual, period) * widened, Tuning.repeats_unit * widened
        stuck = [(run.since(run.devices.held_since) * ~run.devices.is_paused).max() for run in runs]
        quiet = np.array([run.since(run.devices.last_active)[: run.length].max() for run in runs])
        found["stalled"] = {
            "stuck_for": in_whole_steps(limit(stuck, Tuning.lesser * rate, unit) + unit, period),
            "paused_for": in_whole_steps(limit(quiet.clip(Tuning.door * unit), rate, unit) + unit, period),
            # For a programme that the model does not know, only the length of the others is a guide.
            "after": in_whole_steps(limit(np.array(lengths) * period, rate, usual / 2), period),
        }
        if math.isfinite(max_bits):  # only bins have probabilities to compare
            repeats = [run.devices.repetition.max() for run in runs]
            found["stalled"]["repeats_above_bits"] = round(
                limit(repeats, Tuning.repeats * rate, bits) + bits, 1
            )
    return found


def phase_limit(runs: Sequence[HeldOutRun], phase: int, rate: float) -> float:
    period = runs[0].period
    longest = [(run.since(run.devices.phase_since) * (run.devices.phase == phase)).max() for run in runs]
    least = Tuning.brief_phase * float(np.median([run.length for run in runs])) * period
    seen = [own + period for own in longest if own] or [period]
    return in_whole_steps(longest_healthy(np.array(seen), rate, least) + period, period)


def restless(found: Segmentation) -> dict[str, Any]:
    """For a device on demand whose plug sees only some pulses, so that endless ones pass for many cycles."""
    if found.spot_interval < Tuning.min_spot_interval:
        return {}
    seen_in_a_day = Tuning.pulse_share * DAY / found.spot_interval
    rest = found.spot_interval * math.log1p(seen_in_a_day / Tuning.chance_rests) / Tuning.pulse_share
    longest = 0.0
    for device in {cycle.device for cycle in found.cycles}:
        starts, lengths = np.array([(own.start, len(own)) for own in found.cycles if own.device == device]).T
        ends = starts + lengths * found.period
        rested = starts[1:] - ends[:-1] >= rest
        longest = max(longest, (ends[np.r_[rested, True]] - starts[np.r_[True, rested]]).max())
    lasting = min(max(Tuning.busier * longest, rest, Tuning.min_restless), DAY)
    return {
        "restless": {"rest": in_whole_steps(rest, found.period), "for": in_whole_steps(lasting, found.period)}
    }


def widening(runs: Sequence[HeldOutRun]) -> float:
    """How much wider the interval must be to hold the truth as often as it claims."""
    needed = []
    for run in runs:
        low, median, high = run.time_left()
        truth = run.seconds_left()
        needed.append(np.maximum(low - truth, truth - high) / (high - low + run.period + MIN_WIDTH * median))
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in needed])
    share = min((HIGH - LOW) * (1 + 0.5 / len(runs)), Tuning.max_coverage)
    found = np.quantile(np.concatenate(needed), share, weights=weights, method="inverted_cdf")
    return round(float(np.clip(found + Tuning.unseen_variety / len(runs), *Tuning.widening)), 3)


def _sustained(levels: Floats, steps: int) -> float:
    """The highest level that lasted for so many steps."""
    padded = np.r_[np.nan_to_num(levels, nan=-1e3), np.full(steps + 1, -1e3)]
    return float(sliding_window_view(padded, steps + 1).min(axis=1).max())


def in_whole_steps(seconds: float, period: float) -> float:
    return round(math.ceil(seconds / period) * period, 2)
