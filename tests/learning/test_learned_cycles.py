"""What tracking makes of a learned model, on readings that it was not learned from."""

import numpy as np
import pytest

from streamer.learning.pipeline import learn
from tests.learning.appliances import LONG, SHORT, SOAKING, cycle, history, on_change, recording, rest
from tests.support.tracking import Device, seconds

ONE_CYCLE = ["started", "finished"]
STALL = ["stalled firing", "stalled resolved"]


def played(learned, *parts, **settings):
    return Device(learned.model, **settings).play(np.concatenate([rest(30), *parts]))


def exact(programme, rng, per_minute=1):
    return cycle(programme, rng, per_minute, jitter=0)


def test_a_soak_is_not_the_end(soaker, rng):
    assert played(soaker, cycle(SOAKING, rng), rest(60)).words() == ONE_CYCLE


def test_the_rate_of_reports_changes_little(washer, rng):
    curve = np.r_[rest(1800), exact(LONG, rng, per_minute=60), rest(1800)]
    each_second = Device(washer.model).play(curve, every=1)
    each_minute = Device(washer.model).play(curve[::60])
    changes = Device(washer.model, reports="on_change").read(*on_change(curve, 1)).tick(len(curve))
    for other in (each_minute, changes):
        assert other.words() == each_second.words() == ONE_CYCLE
        pairs = list(zip(each_second.steps[33:108], other.steps[33:108], strict=True))
        assert np.mean([a["phase"] == b["phase"] for a, b in pairs]) > 0.9
        assert np.median([abs(a["remaining_seconds"] - b["remaining_seconds"]) for a, b in pairs]) <= 60


@pytest.mark.parametrize(("reports", "last"), [("on_change", "finished"), ("periodic", "silent firing")])
def test_silence_after_the_last_reading_is_held_or_missing(washer, rng, reports, last):
    device = played(washer, cycle(LONG, rng)[:-1], [400, 0.4], reports=reports)
    assert device.tick(4 * 3600).words()[-1] == last


def test_standby_and_unplugged_are_both_idle(washer, rng):
    device = played(washer, rest(600, 4), rest(600, 0), cycle(LONG, rng), rest(600, 4), rest(60, 0))
    assert device.words() == ONE_CYCLE


def test_tumbles_after_the_end_start_nothing(washer, rng):
    tumbles = np.tile(np.r_[rest(4), 70], 12)
    assert played(washer, cycle(LONG, rng), tumbles, rest(60)).words() == ONE_CYCLE


def test_a_second_load_two_minutes_later_is_a_second_cycle(washer, rng):
    device = played(washer, cycle(LONG, rng), rest(2), cycle(LONG, rng), rest(30))
    assert device.words() == ONE_CYCLE * 2
    first, second = ([s["path_entropy_bits"] for s in device.steps if s["cycle"] == n] for n in (1, 2))
    assert second[0] < first[-1] / 4


def test_programmes_that_open_alike_stay_open(washer, rng):
    device = played(washer, exact(LONG, rng), rest(10))
    early, late = device.steps[30 + 15], device.steps[30 + 55]
    assert early["remaining_low_seconds"] <= 22 * 60
    assert early["remaining_high_seconds"] >= 60 * 60
    assert late["remaining_seconds"] == pytest.approx(24 * 60, abs=180)
    assert device.story()[1][0] >= 110 * 60


def test_the_short_programme_is_told_from_the_long(washer, rng):
    names = [played(washer, cycle(own, rng)).steps[-1]["programme"] for own in (SHORT, LONG)]
    assert [int(name.split()[0]) for name in names] == pytest.approx([35, 80], abs=3)


@pytest.mark.parametrize("blip", [[80], [80, 85, 78], [400], [2000, 30]])
def test_a_blip_before_a_delayed_start_is_no_stall(washer, rng, blip):
    words = played(washer, blip, rest(240), cycle(LONG, rng), rest(30)).words()
    assert words in (ONE_CYCLE, ["started", "abandoned", *ONE_CYCLE])


@pytest.mark.parametrize(("minute", "watts"), [(14, 2000), (40, 150), (40, 0.4), (65, 60)])
def test_a_stall_that_clears_resolves_and_the_cycle_goes_on(washer, rng, minute, watts):
    curve = exact(LONG, rng)
    device = played(washer, curve[:minute], watts * rng.normal(1, 0.03, 60), curve[minute:], rest(30))
    assert device.words() == ["started", *STALL, "finished"]


def test_a_stall_says_what_it_saw(washer, rng):
    stuck, quiet = (played(washer, exact(LONG, rng)[:14], rest(90, watts)) for watts in (2000, 0))
    assert stuck.events[1]["why"].startswith("stuck in high-1 for ")
    assert quiet.events[1]["why"].startswith("quiet in mid-cycle in ")


@pytest.mark.parametrize("minutes", [5, 60, 600])
def test_a_cycle_switched_off_half_way_is_abandoned(washer, rng, minutes):
    device = played(washer, exact(LONG, rng)[:40], rest(minutes), exact(LONG, rng), rest(30))
    assert [word for word in device.words() if " " not in word] == ["started", "abandoned", *ONE_CYCLE]
    assert sum(word.endswith("firing") for word in device.words()) <= 1
    abandoned, finished = (event for event in device.events if "ended_at" in event)
    assert seconds(abandoned["ended_at"]) == 69 * 60
    assert seconds(finished["started_at"]) == pytest.approx((70 + minutes) * 60, abs=120)


def test_going_offline_after_the_end_repeats_no_event(washer, rng):
    device = played(washer, cycle(LONG, rng), rest(10)).play(rest(30), start=86400)
    assert device.words() == [*ONE_CYCLE, "silent firing", "silent resolved"]


def test_a_device_back_from_silence_is_found_further_on(washer, rng):
    curve = exact(LONG, rng)
    device = played(washer, curve[:25]).play(np.r_[curve[62:], rest(10)], start=(30 + 62) * 60)
    assert device.words() == ["started", "silent firing", "silent resolved", "finished"]
    step = next(step for step in device.steps if seconds(step["time"]) == (30 + 64) * 60)
    assert step["remaining_seconds"] == pytest.approx(15 * 60, abs=240)


@pytest.mark.parametrize(("back_at", "outcome"), [(100, "finished"), (3000, "abandoned")])
def test_a_cycle_that_ends_in_silence_does_not_stall(washer, rng, back_at, outcome):
    device = played(washer, exact(LONG, rng)[:60]).play(rest(120), start=(30 + back_at) * 60)
    assert device.words() == ["started", "silent firing", "silent resolved", outcome]


def test_a_device_first_seen_in_mid_cycle_is_joined(washer, rng):
    device = Device(washer.model).play(np.r_[exact(LONG, rng)[30:], rest(30)])
    assert device.words() == ONE_CYCLE


def test_a_cycle_ends_when_power_falls_and_not_when_that_is_confirmed(washer, rng):
    finished = played(washer, exact(LONG, rng), rest(30)).events[-1]
    assert seconds(finished["ended_at"]) == 109 * 60 < seconds(finished["time"])


def test_readings_on_another_scale_are_unexplained(washer, rng):
    events = played(washer, 1.6 * cycle(LONG, rng), rest(30)).events
    assert "scale" in next(event["why"] for event in events if event.get("alert") == "unexplained")


@pytest.mark.parametrize("watts", [40, 700, 2000, 5000])
def test_an_abnormal_level_keeps_its_alert_for_days(washer, rng, watts):
    device = played(washer, watts * rng.normal(1, 0.02, 3000))
    assert all(device.column("alerts")[400:])
    assert device.words().count("started") == 1


def test_a_programme_never_seen_is_followed_to_its_end(washer, rng):
    device = played(washer, cycle([(450, 6), (60, 8), (450, 6)], rng), rest(60))
    assert device.words() == ["started", "abnormal firing", "finished"]  # a dead heater looks no different


def test_one_wash_with_a_weak_heater_raises_the_alert_and_says_so(washer, rng):
    curve = cycle(LONG, rng)
    device = played(washer, np.where(curve > 1000, curve / 1.5, curve), rest(30), watts_per_value=1)
    assert device.words().count("abnormal firing") == 1
    assert "heating drew 1." in str(device.records()[0]["departures"])


def test_nothing_sees_the_future(washer, rng):
    curve = np.r_[cycle(LONG, rng), rest(30)]
    assert played(washer, curve[:50]).steps == played(washer, curve).steps[:79]


@pytest.mark.parametrize("watts", [6, 12])
def test_a_standby_that_was_never_recorded_is_rest(washer, rng, watts):
    standby = watts * rng.normal(1, 0.03, 180)
    device = played(washer, standby, exact(LONG, rng), standby, rest(30))
    assert device.words() == ONE_CYCLE
    assert device.story()[0][0] == 210 * 60


def test_a_machine_that_halts_with_its_display_on_stalls(washer, rng):
    assert played(washer, exact(LONG, rng)[:30], rest(200, 8)).words() == ["started", "stalled firing"]


def test_a_first_drain_and_a_quiet_fill_begin_the_cycle(washer, rng):
    assert played(washer, [75, 80], rest(5, 3), exact(LONG, rng), rest(30)).words() == ONE_CYCLE


def test_a_soak_may_last_a_little_longer_than_it_ever_has(soaker, rng):
    assert played(soaker, exact([(2000, 10), (2, 21), (200, 30)], rng), rest(60)).words() == ONE_CYCLE


def test_the_last_drain_ends_a_wash_at_once_however_long_it_dried(rng):
    def dishes(drying):
        return np.r_[cycle(LONG, rng), rest(drying), 40]

    learned = learn(recording(history([dishes(49 + index % 3) for index in range(6)], rng)))
    for drying in (44, 50, 55):
        device = played(learned, wash := dishes(drying), rest(40))
        (finished,) = (time for time, word in device.story() if word == "finished")
        assert 0 <= finished / 60 - 30 - len(wash) < 4


def test_a_device_that_repeats_itself_stalls_before_its_time_is_up(washer, rng):
    curve, patient = exact(LONG, rng)[:14], {"stalled": {"stuck_for": 3600, "repeats_above_bits": 10}}
    device = played(washer, curve, rest(40, 2000), alerts=patient)
    assert device.words() == ["started", "stalled firing"]
    assert device.events[1]["why"].endswith("with readings that repeat themselves")


def test_a_limit_on_being_stuck_that_a_person_sets_is_the_only_one(washer, rng):
    device = played(washer, exact(LONG, rng)[:14], rest(90, 2000), alerts={"stalled": {"stuck_for": 3600}})
    (stalled,) = (time for time, word in device.story() if word == "stalled firing")
    assert stalled >= (30 + 14 + 60) * 60


def test_time_left_follows_a_season_in_which_heating_takes_longer(washer, rng):
    winter = [(watts, minutes + 4 * (watts == 1900)) for watts, minutes in LONG]
    device = played(washer, *(np.r_[exact(winter, rng), rest(60)] for _ in range(25)))
    first, last = ([s["remaining_seconds"] for s in device.steps if s["cycle"] == n][42] for n in (1, 25))
    assert (first, last) == pytest.approx((37 * 60, 41 * 60), abs=90)
