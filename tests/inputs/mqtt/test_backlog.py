import pytest

from streamer.inputs.mqtt.backlog import MAX_DOUBT, Backlog
from streamer.inputs.mqtt.link import Arrivals
from tests.support.bench import message

QUEUED = message("t", 1)


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr("streamer.inputs.mqtt.backlog.time.monotonic", lambda: now[0])
    return now


def second(backlog, clock, messages, before_the_answer=0):
    """Whether a probe shows no backlog. The rest of a second's messages follow its answer."""
    assert backlog.start_probe_if_due()
    moment = backlog.caught_up_to(Arrivals([QUEUED] * before_the_answer, None, before_the_answer))
    for _ in range(messages // 10):
        backlog.caught_up_to(Arrivals([QUEUED] * 10, None, None))
    clock[0] += 1
    return moment is not None


def test_a_full_window_before_the_answer_is_a_backlog_and_shows_for_how_long(clock):
    backlog = Backlog()
    assert [second(backlog, clock, 1000, before_the_answer=10) for _ in range(5)] == [False] * 5
    assert backlog.seconds() == 3
    assert second(backlog, clock, 1000, before_the_answer=9)
    assert backlog.seconds() == 0


def test_after_an_absence_an_answer_that_overtakes_the_queue_counts_once_it_trickles(clock):
    backlog = Backlog(absence=30)
    assert [second(backlog, clock, flow) for flow in (3000, 3000, 50, 3000, 3000)] == [False] * 3 + [True] * 2


def test_a_process_that_was_held_up_has_been_absent(clock):
    backlog = Backlog()
    assert second(backlog, clock, 0)
    clock[0] += 10
    assert [second(backlog, clock, flow) for flow in (3000, 0, 0)] == [False, False, True]


def test_a_probe_just_before_a_whole_second_is_not_followed_by_another_at_once(clock):
    clock[0] += 0.95
    backlog = Backlog(absence=30)
    assert backlog.start_probe_if_due()
    assert backlog.caught_up_to(Arrivals([], None, 0)) is None
    clock[0] += 0.1
    assert not backlog.start_probe_if_due()


@pytest.mark.parametrize(("absence", "wait"), [(4, 10), (86400, MAX_DOUBT)])
def test_a_busy_fleet_waits_only_so_long(clock, absence, wait):
    backlog = Backlog(absence)
    assert [second(backlog, clock, 500) for _ in range(200)].index(True) == wait + 1
