"""Messages that have been tracked, and wait for a commit that they share with the next few.

Until they are acknowledged the broker keeps them, so a crash loses none.
"""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from streamer.inputs.mqtt.backlog import MIN_WINDOW
from streamer.inputs.mqtt.link import Message

MAX_SECONDS = 10.0  # brokers that send again on a timer, as VerneMQ does, wait 20 s or more
TRIAL_SECONDS = 2.0
NO_TRIAL_SECONDS = 0.1  # a shorter wait was only that for the commit itself
FIRST_PAUSE, LAST_PAUSE = 5.0, 3600.0  # after a trial in which nothing came

Repeat = tuple[str, int | None]  # a message's digest, and its packet id unless any will do


class Unacknowledged:
    """A broker sends nothing while its window is full, and does not say how large that is.

    So messages wait freely only while they are fewer than it has been seen to send. With as many, the
    wait is a brief trial of whether it sends one more.
    """

    def __init__(self, repeats: Iterable[Repeat] = ()) -> None:
        self._messages: list[Message] = []
        self._in_doubt: list[Message] = []  # acknowledged, with no word from the broker since
        self._repeats = Counter(repeats)
        self._begin()

    def _begin(self) -> None:
        self._window, self._due_at, self._trial_began = 0, math.inf, math.inf
        self._next_trial, self._pause = 0.0, FIRST_PAUSE

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def may_block_the_broker(self) -> bool:
        return len(self._messages) >= self._window > 0

    def add(self, messages: Sequence[Message]) -> bool:
        """Returns whether they may wait. The broker keeps none that it sent at QoS 0."""
        self._messages += messages
        if any(message.packet_id is None for message in messages):
            return False
        count, now = len(self._messages), time.monotonic()
        if count > self._window:
            self._window, self._pause = count, FIRST_PAUSE
        self._due_at = min(self._due_at, now + MAX_SECONDS)
        if count == self._window:
            self._trial_began = now
        return count < MIN_WINDOW and (count < self._window or now >= self._next_trial)

    def seconds_left(self) -> float:
        return min(self._due_at, self._trial_began + TRIAL_SECONDS) - time.monotonic()

    def take(self) -> Sequence[Message]:
        """To acknowledge them."""
        if (now := time.monotonic()) - self._trial_began > NO_TRIAL_SECONDS:
            self._next_trial, self._pause = now + self._pause, min(2 * self._pause, LAST_PAUSE)
        taken, self._messages = self._messages, []
        self._in_doubt += taken
        self._due_at = self._trial_began = math.inf
        return taken

    def heard(self) -> None:
        self._in_doubt = []

    def connection_lost(self) -> None:
        """The broker will send them again, and RabbitMQ with new ids. Only those in doubt need theirs."""
        self._repeats.update((_digest(own), None) for own in self._messages if own.packet_id)
        self._repeats.update((_digest(own), own.packet_id) for own in self._in_doubt if own.packet_id)
        self._messages, self._in_doubt = [], []
        self._begin()

    def repeats(self) -> list[Repeat]:
        """Those that have been tracked, and that the broker may yet send again."""
        return list(self._repeats.elements())

    def without_repeats(self, messages: Sequence[Message]) -> Sequence[Message]:
        return (
            [message for message in messages if not self._is_repeat(message)] if self._repeats else messages
        )

    def _is_repeat(self, message: Message) -> bool:
        if message.packet_id and not message.duplicate and not message.retain:
            self._repeats.clear()  # what is sent again comes first
        for id_ in (None, message.packet_id) if message.duplicate else ():
            if self._repeats[key := (_digest(message), id_)]:
                self._repeats[key] -= 1
                return True
        return False


def _digest(message: Message) -> str:
    return hashlib.blake2b(b"%b\0%b" % (message.topic.encode(), message.payload), digest_size=8).hexdigest()
