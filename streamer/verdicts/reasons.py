"""How a cycle differs from healthy ones, in words that can be checked on its chart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from streamer.common.wording import duration
from streamer.jit.arrays import Floats
from streamer.verdicts import signature as at
from streamer.verdicts.comparison import jumps, median_of
from streamer.verdicts.drift import FIRST_SENSOR, Drift
from streamer.verdicts.judge import Verdict
from streamer.verdicts.normal import Normal
from streamer.verdicts.signature import DUTY, ENERGY, HEATING_TIME, LENGTH, LEVEL, PARTS, SPAN, by_sensor

MEASURES = ("duration", "energy", "heating time", "heating power", "share of time running")
MAX_DEPARTURES = 3
WORTH_NAMING = 3.0  # spreads
IN_MINUTES = 600.0  # a cycle of so many seconds is counted in minutes
TOTALS = {
    at.GREATEST: "peaked at",
    at.LEAST: "had a low of",
    at.LAST: "ended at",
    at.MEAN: "averaged",
    at.SPREAD: "had a spread of",
    at.ROUGHNESS: "changed in each step by",
}


class Departure(TypedDict):
    value: str
    phase: str | None
    why: str
    start_seconds: float | None  # from the cycle's start; None for a drift
    end_seconds: float | None


class Peak(NamedTuple):
    """Where a sensor was furthest from its state's band."""

    seconds: float
    observed: float
    usual: float
    phase: str | None


@dataclass(frozen=True)
class Wording:
    names: Sequence[str]  # of the values
    watts: float  # for each unit of a value that is a power, or else 0
    period: float
    has_course: bool

    def departures(
        self, features: Floats, verdict: Verdict, peaks: Sequence[Peak], phases: Sequence[str | None]
    ) -> tuple[Departure, ...]:
        """The largest first. `phases` has that of each part."""
        found = sorted(self._candidates(features, verdict, peaks, phases), key=lambda own: -own[0])
        named = [own for size, own in found[:MAX_DEPARTURES] if size >= min(WORTH_NAMING, found[0][0])]
        usual, entropy = verdict.comparison.usual[at.ENTROPY], features[at.ENTROPY]
        # The entropy says that something is odd but not what, so it comes last.
        if len(named) < MAX_DEPARTURES and verdict.comparison.departures[at.ENTROPY] >= WORTH_NAMING:
            why = f"its phases were less sure than usual: {entropy:.2g} bits a step, usually {usual:.2g}"
            named.append(_departure("entropy", None, why, 0.0, self._seconds(features)))
        return tuple(named)

    def led_by(
        self, sensor: int, peak: Peak, features: Floats, verdict: Verdict, others: tuple[Departure, ...]
    ) -> tuple[Departure, ...]:
        """For a cycle that one sensor's residual alone made abnormal."""
        if others and others[0]["value"] == self.names[sensor]:
            return others
        usual = _usual_outlines(verdict, math.exp(features[SPAN]))[sensor]
        return (self._of_a_peak(sensor, peak, usual, None, self._seconds(features, SPAN)),)

    def so_far(self, sensor: int, peak: Peak, normal: Normal) -> Departure:
        """Of a cycle under way, whose nearest healthy ones are not known yet."""
        typical = median_of(normal.healthy.astype(float))
        usual = by_sensor(typical)[sensor, at.OUTLINE : at.RESIDUAL]
        off_course = self._beside_a_jump(sensor, peak, usual, self._seconds(typical, SPAN))
        return off_course or self._at_a_moment(sensor, peak, max(normal.shortest_cycle, peak.seconds))

    def _at_a_moment(self, sensor: int, peak: Peak, seconds: float) -> Departure:
        """`seconds` is the length of the cycle, or of the cycle so far."""
        start, end = peak.seconds - self.period, peak.seconds
        why = self._level(sensor, peak.observed, peak.usual, f"at {_times(seconds, end)}")
        return _departure(self.names[sensor], peak.phase, why, start, end)

    def drift(self, drift: Drift) -> Departure:
        name = (
            MEASURES[drift.measure]
            if drift.measure < FIRST_SENSOR
            else self.names[drift.measure - FIRST_SENSOR]
        )
        name = "power" if drift.measure == LEVEL and not self.has_course else name
        amounts = drift.now, drift.first
        now, first = (
            self._amounts(drift.measure, *amounts) if drift.measure < FIRST_SENSOR else self._values(*amounts)
        )
        why = f"its {name} has drifted to {now}, from {first} at first"
        return Departure(value=name, phase=None, why=why, start_seconds=None, end_seconds=None)

    def _seconds(self, features: Floats, measure: int = LENGTH) -> float:
        """As the record counts them, from the end of the first step."""
        return max(math.exp(np.fmin(features[LENGTH], features[measure])) - self.period, 1e-9)

    def _candidates(
        self, features: Floats, verdict: Verdict, peaks: Sequence[Peak], phases: Sequence[str | None]
    ) -> Iterator[tuple[float, Departure]]:
        sizes, usual = np.abs(verdict.comparison.departures), verdict.comparison.usual + verdict.shift
        seconds, span = self._seconds(features), self._seconds(features, SPAN)
        # The length is the plainer of the two, where it has moved as the span has.
        longer, later = features[[LENGTH, SPAN]] - usual[[LENGTH, SPAN]]
        timing = SPAN if sizes[SPAN] and longer * later < later**2 / 2 else LENGTH
        sizes[timing] = sizes[[LENGTH, SPAN]].max()
        for measure, verb in (
            (timing, "lasted" if timing == LENGTH else "had done its work after"),
            (ENERGY, "used"),
            (HEATING_TIME, "heated for"),
            (LEVEL, "heating drew" if self.has_course else "drew"),
        ):
            if sizes[measure]:
                now, usually = self._amounts(measure, features[measure], usual[measure])
                verb = verb if self.watts or measure == timing else f"its {MEASURES[measure]} was"
                why = f"{verb} {now}, usually {usually}".replace("heated for 0 s", "did not heat")
                yield (
                    sizes[measure] * (now != usually),
                    _departure(MEASURES[LENGTH if measure == SPAN else measure], None, why, 0.0, seconds),
                )

        outlines = _usual_outlines(verdict, math.exp(features[SPAN]))
        for sensor, own in enumerate(by_sensor(features)):
            own_sizes, found = by_sensor(sizes)[sensor], list[tuple[float, Departure]]()
            scales = by_sensor(verdict.healthy.scales)[sensor, at.OUTLINE : at.RESIDUAL]
            if np.isfinite(scales).all():
                size, departure = self._over_a_span(sensor, own, outlines[sensor], scales, span, phases)
                found.append((min(size, own_sizes.max()), departure))
            # A converted model knows no shape and no peaks, but only residuals.
            if along_chain := own_sizes[at.PEAK] / 2 if found else own_sizes[at.RESIDUAL :].max():
                lasting = next((own for size, own in found if size >= WORTH_NAMING), None)
                departure = self._of_a_peak(sensor, peaks[sensor], outlines[sensor], lasting, span)
                found.append((along_chain, departure))
            # Those of a cycle that was cut short all differ, for that one reason.
            for total, verb in TOTALS.items() if sizes[timing] < WORTH_NAMING else ():
                now, usually = self._values(own[total], by_sensor(usual)[sensor, total])
                why = f"{self.names[sensor]} {verb} {now}, usually {usually}"
                found.append((own_sizes[total] / 4, _departure(self.names[sensor], None, why, 0.0, seconds)))
            # A power is told best by its level and its heating, where those have moved.
            if found and (best := max(found, key=lambda own: own[0]))[0]:
                is_told = sizes[ENERGY:DUTY].max() >= WORTH_NAMING
                yield min(best[0], sizes[ENERGY:DUTY].max() - 1e-9) if is_told else best[0], best[1]

    def _of_a_peak(
        self, sensor: int, peak: Peak, usual: Floats, span: Departure | None, seconds: float
    ) -> Departure:
        """The filter may have put the step in another state than the chart's band shows at that time."""
        part = min(int(PARTS * peak.seconds / seconds), PARTS - 1)
        if off_course := self._beside_a_jump(sensor, peak, usual, seconds):
            return span or off_course
        is_misleading = (peak.observed - usual[part]) * (peak.observed - peak.usual) < 0
        return self._at_a_moment(sensor, peak._replace(usual=usual[part]) if is_misleading else peak, seconds)

    def _beside_a_jump(self, sensor: int, peak: Peak, usual: Floats, seconds: float) -> Departure | None:
        """There no one level is usual, and a value that comes late looks high or low."""
        part = min(int(PARTS * peak.seconds / seconds), PARTS - 1)
        if (
            self.watts
            or peak.seconds > seconds + self.period
            or not jumps(usual)[part] > abs(peak.observed - usual[part]) / 2
        ):
            return None
        why = f"{self.names[sensor]} left its usual course at {_times(seconds, peak.seconds)}"
        start, end = peak.seconds - 2 * self.period, min(peak.seconds + self.period, seconds)
        return _departure(self.names[sensor], peak.phase, why, start, end)

    def _over_a_span(
        self,
        sensor: int,
        own: Floats,
        usual: Floats,
        scales: Floats,
        seconds: float,
        phases: Sequence[str | None],
    ) -> tuple[float, Departure]:
        outline = own[at.OUTLINE : at.RESIDUAL]
        # Beside a jump, what is usual at a time is known only roughly from such long parts.
        sizes = np.nan_to_num((outline - usual) / np.hypot(scales, jumps(np.nan_to_num(usual)) / 4))
        worst = int(np.abs(sizes).argmax())
        beside = np.nan_to_num((outline - usual) / scales) * np.sign(sizes[worst])
        outside = np.flatnonzero(beside < min(beside[worst] / 2, max(beside[worst] / 8, WORTH_NAMING)))
        first, after = (
            outside[outside < worst].max(initial=-1) + 1,
            outside[outside > worst].min(initial=PARTS),
        )
        start, end = first * seconds / PARTS, after * seconds / PARTS
        when = "all through" if after - first == PARTS else f"from {_times(seconds, start, end)}"
        why = self._level(sensor, outline[first:after].mean(), usual[first:after].mean(), when)
        return abs(sizes[worst]), _departure(self.names[sensor], phases[worst], why, start, end)

    def _level(self, sensor: int, observed: float, usual: float, when: str) -> str:
        now, usually = self._values(observed, usual)
        if self.watts:
            return f"drew {now} {when}, where it usually draws {usually}"
        # A share means little where the usual value is near zero.
        share = (
            f"{abs(observed / usual - 1):.0%} "
            if usual > 0 and 0.005 <= abs(observed / usual - 1) < 1
            else ""
        )
        way = "high" if observed > usual else "low"
        return f"{self.names[sensor]} {share}{way} {when}: {now}, usually {usually}"

    def _amounts(self, measure: int, *amounts: float) -> list[str]:
        plain = [math.exp(own) for own in amounts]
        if measure in (LENGTH, SPAN, HEATING_TIME):
            return [duration(own - self.period if own > 1.01 * self.period else 0) for own in plain]
        if measure == DUTY:
            return [f"{min(own, 1):.0%}" for own in plain]
        if measure == ENERGY and self.watts:
            return [f"{own} kWh" for own in apart(*(own * self.watts / 3.6e6 for own in plain))]
        return self._values(*plain)

    def _values(self, *values: float) -> list[str]:
        if not self.watts:
            return apart(*values)
        watts = [float(own) for own in apart(*(own * self.watts for own in values))]
        return [f"{own / 1000:g} kW" if own >= 1000 else f"{round(own, 1):g} W" for own in watts]


def _departure(value: str, phase: str | None, why: str, start: float, end: float) -> Departure:
    start, end = (float(f"{max(own, 0):.5g}") for own in (start, end))
    return Departure(value=value, phase=phase, why=why, start_seconds=start, end_seconds=end)


def _usual_outlines(verdict: Verdict, seconds: float) -> Floats:
    """(D, PARTS): what the nearest healthy cycles showed at the same times, or NaN once they had ended."""
    nearest = verdict.healthy.members[verdict.comparison.nearest] + verdict.shift
    middles = (np.arange(PARTS) + 0.5) / PARTS
    shown = [
        [
            np.interp(middles * seconds / math.exp(own[SPAN]), [*middles, 1], [*row, row[-1]], right=np.nan)
            for row in rows
        ]
        for own, rows in zip(nearest, by_sensor(nearest)[..., at.OUTLINE : at.RESIDUAL], strict=True)
    ]
    return np.asarray(np.ma.masked_invalid(shown).mean(axis=0).filled(np.nan))


def _times(length: float, *seconds: float) -> str:
    if length >= IN_MINUTES:
        return "minute " + " to ".join(f"{own / 60:.0f}" for own in seconds)
    return " to ".join(f"{float(f'{own:.2g}' if own < 100 else round(own)):g}" for own in seconds) + " s"


def apart(*numbers: float) -> list[str]:
    """With three digits, or as many as it takes to tell them apart."""
    for digits in range(3, 8):
        texts = [f"{float(f'{number:.{digits}g}'):.10g}" for number in numbers]
        if len(set(texts)) == len(texts):
            break
    return texts
