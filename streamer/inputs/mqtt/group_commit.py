"""What a listener offers so that several messages can share one commit."""

from typing import Protocol

from streamer.inputs.mqtt.unacknowledged import Repeat


class GroupCommitter(Protocol):
    """It calls `Subscriber.acknowledge` after each commit that it makes of its own accord."""

    def may_wait(self) -> float:
        """The seconds for which messages may wait for others, to be received together."""

    def is_committed(self) -> bool:
        """All that it has received is."""

    def commit(self) -> None: ...

    def awaits_tick(self) -> bool:
        """Whether it needs `caught_up` now, and not just within a few seconds."""

    def repeats(self) -> list[Repeat]:
        """As last kept, by this process or the one before."""

    def keep_repeats(self, repeats: list[Repeat]) -> None:
        """In one commit with all that it has received."""


class CommitsAtOnce:
    """For a listener that has finished with its messages when `receive` returns."""

    def may_wait(self) -> float:
        return 0.0

    def is_committed(self) -> bool:
        return True

    def commit(self) -> None:
        pass

    def awaits_tick(self) -> bool:
        return True

    def repeats(self) -> list[Repeat]:
        return []

    def keep_repeats(self, repeats: list[Repeat]) -> None:
        pass
