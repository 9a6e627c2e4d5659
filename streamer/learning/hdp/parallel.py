"""Runs chains on all cores, in threads, with a progress bar on a terminal.

The compiled loops release the GIL. Threads, unlike processes, work from any script or notebook.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from streamer.learning.hdp.chain import Advance, ChainResult

MIN_FRAMES = 8000  # with fewer, the time goes on Python, and threads only wait for each other


def run_chains(
    chains: Sequence[Callable[[Advance], ChainResult]], frames: int, *, progress: bool
) -> list[ChainResult]:
    stopped, at_once = threading.Event(), min(len(chains), _cores()) if frames >= MIN_FRAMES else 1
    with _bar(len(chains), progress) as draw, ThreadPoolExecutor(at_once) as threads:

        def advance(share: float) -> None:
            if stopped.is_set():
                raise CancelledError
            draw(share)

        try:
            futures = [threads.submit(chain, advance) for chain in chains]
            for future in as_completed(futures):
                future.result()
        finally:
            stopped.set()  # after Ctrl-C or an error, the other chains stop within a sweep
    return [future.result() for future in futures]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _bar(total: int, wanted: bool) -> Iterator[Advance]:
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Fitting", total=total)
        yield lambda share: bar.advance(task, share)
