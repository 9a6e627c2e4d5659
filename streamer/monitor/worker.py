"""The process that learns. It reads pickled jobs from its input, and ends when that is closed."""

import os
import pickle
import queue
import signal
import struct
import sys
import threading
from typing import Any

LENGTH = struct.Struct("<Q")
LOWEST_PRIORITY = 19


def framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


def _read_jobs(jobs: queue.SimpleQueue[Any]) -> None:
    """In a thread, so that the daemon's death ends a job too."""
    while header := sys.stdin.buffer.read(LENGTH.size):
        jobs.put(sys.stdin.buffer.read(*LENGTH.unpack(header)))
    os._exit(0)


def main() -> None:
    # It stays in the daemon's session, since Linux weighs a priority only within one.
    os.nice(LOWEST_PRIORITY)
    for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends these to the daemon's whole group
        signal.signal(number, signal.SIG_IGN)
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever prints must not reach the results
    jobs = queue.SimpleQueue[bytes]()
    threading.Thread(target=_read_jobs, args=[jobs], daemon=True).start()

    from streamer.common.logs import configure_logs
    from streamer.monitor.job import run_job  # here, so that the daemon does not load pandas and SciPy

    configure_logs()
    while True:
        results.write(framed(run_job(pickle.loads(jobs.get()))))
        results.flush()


if __name__ == "__main__":
    main()
