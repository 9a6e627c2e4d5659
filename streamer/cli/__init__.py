"""The `streamer` command. Each subcommand is a thin module that imports what it needs when it runs."""

import atexit
import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from streamer.cli.abnormal import abnormal
from streamer.cli.answers import alert, kind, mark, mute, name
from streamer.cli.backup import backup
from streamer.cli.bridge import bridge
from streamer.cli.check import check
from streamer.cli.cluster import cluster
from streamer.cli.cycles import cycles
from streamer.cli.demo.command import demo
from streamer.cli.evaluate.command import evaluate
from streamer.cli.importing.command import import_history
from streamer.cli.init import init
from streamer.cli.learn import learn
from streamer.cli.models import models
from streamer.cli.notify import notify
from streamer.cli.page import page
from streamer.cli.record.command import record
from streamer.cli.replay.command import replay
from streamer.cli.retire import retire
from streamer.cli.run import run
from streamer.cli.schema import schema
from streamer.cli.timeout import timeout
from streamer.errors import ClusterError, InputError, StoreError

BAD_INPUT = 2
OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's 700 adds an eighth to the time of importing and compiling

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(init)
app.command()(run)
app.command()(check)
app.command()(page)
app.command()(cycles)
app.command()(retire)
app.command()(notify)
app.command()(record)
app.command(context_settings={"ignore_unknown_options": True})(mark)  # an imported cycle's number is below 0
app.command("import")(import_history)
app.command()(learn)
app.command()(evaluate)
app.command()(replay)
app.command()(timeout)
app.add_typer(models, name="models")
app.add_typer(alert, name="alert")
app.add_typer(abnormal, name="abnormal")
app.command()(mute)
app.command()(name)
app.command()(kind)
app.command()(cluster)
app.command()(bridge)
app.command()(backup)
app.command()(schema)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"streamer {version('bhmm-streamer')}")
        raise typer.Exit


@app.callback()
def _streamer(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Watch devices that repeat a cycle: when a run will end, that it has, and whether it went wrong."""


def _use_utf8() -> None:
    """Names are any text. Where the locale is ASCII, they could be neither printed, typed nor opened."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is piped is data, such as JSON. A terminal shows what it can, and escapes for the rest.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def main() -> None:
    # Before NumPy loads. The matrices are small, so more threads would only spin, for a third more CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python's last collection takes a tenth of a short command's time
    _use_utf8()
    try:
        app(prog_name="streamer")
    except (InputError, StoreError, ClusterError) as error:
        print(f"streamer: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else 1)
