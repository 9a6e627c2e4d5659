"""A killed TaskManager leaves its Python worker running, which would hold the port and serve stale series."""

import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

LOOK_EVERY = 0.5


@cache
def end_with_the_task_manager() -> None:
    """It is this process's grandparent, with a shell between them."""
    shell = Path(f"/proc/{os.getppid()}/stat")

    def grandparent() -> str:
        return shell.read_text().rpartition(")")[2].split()[1]

    def watch(task_manager: str) -> None:
        with suppress(OSError):
            while grandparent() == task_manager:
                time.sleep(LOOK_EVERY)
        os._exit(1)

    threading.Thread(target=watch, args=[grandparent()], daemon=True).start()
