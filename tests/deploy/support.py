"""The shipped files, and the programs that check or run them."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.support.waiting import is_listening, wait_for

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def shipped(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def output_of(*command, **options):
    """What a command that must succeed printed, on either stream."""
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@contextmanager
def server(command, port, log, **options):
    with log.open("a") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        wait_for(lambda: is_listening(port), explain=log.read_text)
        yield process
    finally:
        process.kill()
        process.wait()
