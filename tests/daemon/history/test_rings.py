import asyncio

import numpy as np
import pytest

from streamer.daemon.history.rings import SCANNED_AT_ONCE, Ring


def write(ring, key, times):
    ring.write(np.full(len(times), key), np.array(times, float))


@pytest.mark.parametrize("batch", [1, 3, 10, 25])
def test_a_full_ring_keeps_the_latest_entries_in_order(batch):
    ring = Ring(10)
    for first in range(0, 25, batch):
        write(ring, 7, range(first, min(first + batch, 25)))
    assert asyncio.run(ring.read([7]))["time"].tolist() == list(range(15, 25))


def test_keys_with_the_same_low_bits_stay_apart():
    ring = Ring(10)
    for time, key in enumerate([-5, -5 + 2**16, -5]):
        write(ring, key, [time])
    assert asyncio.run(ring.read([-5]))["time"].tolist() == [0, 2]


def test_a_scan_lets_others_write_and_returns_nothing_out_of_order():
    size = 3 * SCANNED_AT_ONCE
    ring = Ring(size)
    write(ring, 7, range(size))

    async def overtaken():
        scan = asyncio.create_task(ring.read([7]))
        await asyncio.sleep(0)
        write(ring, 7, range(size, size + 2 * SCANNED_AT_ONCE))
        return await scan

    expected = [*range(SCANNED_AT_ONCE), *range(2 * SCANNED_AT_ONCE, size)]
    assert asyncio.run(overtaken())["time"].tolist() == expected
