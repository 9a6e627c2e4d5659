from types import SimpleNamespace

import pytest

from streamer.inputs.mqtt.backlog import MIN_WINDOW
from streamer.inputs.mqtt.unacknowledged import MAX_SECONDS, TRIAL_SECONDS, Unacknowledged


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr("streamer.inputs.mqtt.unacknowledged.time.monotonic", lambda: now[0])
    return now


def sent(payload=b"0", packet_id=1, *, again=False):
    return SimpleNamespace(topic="t", payload=payload, packet_id=packet_id, duplicate=again, retain=False)


def with_window(size):
    waiting = Unacknowledged()
    waiting.add([sent()] * size)
    waiting.take()
    waiting.heard()
    return waiting


def test_messages_wait_only_so_long_and_only_so_many(clock):
    waiting = with_window(20)
    assert waiting.add([sent()])
    clock[0] += 4
    assert [waiting.add([sent()]) for _ in range(MIN_WINDOW - 1)] == [True] * (MIN_WINDOW - 2) + [False]
    assert waiting.seconds_left() == MAX_SECONDS - 4


def test_one_at_qos_0_never_waits_since_the_broker_has_not_kept_it():
    assert not with_window(20).add([sent(), sent(packet_id=None)])


def test_a_broker_that_sends_one_at_a_time_is_held_up_briefly_and_ever_more_rarely(clock):
    waiting, trials = Unacknowledged(), []
    for second in range(3600):
        if waiting.add([sent()]):
            assert waiting.seconds_left() == TRIAL_SECONDS
            clock[0] += TRIAL_SECONDS
            trials.append(second)
        waiting.take()
        clock[0] += 1
    assert (trials[:3], len(trials)) == ([0, 5, 15], 10)


def test_after_a_lost_connection_each_is_left_out_once_whatever_its_new_id():
    waiting = with_window(20)
    waiting.add([sent(b"0", 1), sent(b"0", 2)])
    waiting.connection_lost()
    again = [sent(b"0", id_, again=True) for id_ in (7, 8, 9)]
    assert Unacknowledged(waiting.repeats()).without_repeats(again) == again[2:]


def test_one_whose_acknowledgement_may_have_been_lost_is_left_out_only_with_its_own_id():
    waiting = Unacknowledged()
    waiting.add([sent(b"0", 1)])
    waiting.take()
    waiting.connection_lost()
    assert waiting.without_repeats([other := sent(b"0", 2, again=True), sent(b"0", 1, again=True)]) == [other]


def test_a_fresh_message_shows_that_no_repeat_is_to_come():
    waiting = Unacknowledged()
    waiting.add([sent()])
    waiting.connection_lost()
    assert len(waiting.without_repeats([sent(), sent(again=True)])) == 2
    assert not waiting.repeats()
