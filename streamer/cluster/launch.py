"""Where the job runs: on an embedded cluster, on a given one, or on the one that started this program."""

import os
import signal
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.common import Configuration
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.find_flink_home import _find_flink_home
from pyflink.java_gateway import get_gateway
from pyflink.util.exceptions import JavaException
from pyflink.util.java_utils import get_j_env_configuration, is_local_deployment

from streamer.config import split_address
from streamer.daemon.logs import log
from streamer.errors import ClusterError, InputError

EMBEDDED = {
    **dict.fromkeys(("rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"), "127.0.0.1"),
    "restart-strategy.type": "none",  # so that the cause reaches the terminal
}


def environment(folder: Path, address: str | None, options: Mapping[str, str]) -> Any:
    """The options win over what the cluster has set, and that over streamer's defaults."""
    # Otherwise an embedded cluster runs every subtask in this process, and listens on all interfaces.
    os.environ["_python_worker_execution_mode"] = "process"  # noqa: SIM112
    os.environ.setdefault("FLINK_LOG_DIR", str(folder / "log"))
    given = Configuration()
    for key, value in options.items():
        given.set_string(key, value)
    env = _remote(address, given) if address else StreamExecutionEnvironment.get_execution_environment(given)
    defaults = {
        "execution.checkpointing.interval": "10 s",
        "execution.checkpointing.dir": f"file://{folder / 'checkpoints'}",
        "execution.checkpointing.savepoint-dir": f"file://{folder / 'savepoints'}",
        "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
        "pipeline.max-parallelism": "720",  # fixed for the life of the state
        "python.executable": sys.executable,
        "python.fn-execution.bundle.time": "200",  # milliseconds for which a reading may wait
    }
    settings = _settings(env)
    for key, value in (defaults | EMBEDDED if is_embedded(env) else defaults).items():
        if not settings.containsKey(key):
            settings.setString(key, value)
    env.configure(Configuration(j_configuration=settings.clone()))
    return env


def _remote(address: str, given: Any) -> Any:
    try:
        host, port = split_address(address)
    except ValueError:
        raise InputError("--flink must be the JobManager's REST address, such as 127.0.0.1:8081") from None
    for key, value in {"execution.target": "remote", "rest.address": host, "rest.port": str(port)}.items():
        given.set_string(key, value)
    package = get_gateway().jvm.org.apache.flink.streaming.api.environment
    env = StreamExecutionEnvironment(package.StreamExecutionEnvironment(given._j_configuration))
    env.add_jars(*(jar.as_uri() for jar in Path(_find_flink_home()).glob("opt/flink-python*.jar")))
    return env


def _settings(env: Any) -> Any:
    return get_j_env_configuration(env._j_stream_execution_environment)


def is_embedded(env: Any) -> bool:
    return bool(is_local_deployment(_settings(env)))


def launch(env: Any) -> bool:
    """An embedded job runs to its end, or until a signal stops it with a savepoint. True at its end."""
    try:
        job = env.execute_async("streamer")
        if not is_embedded(env):
            print(job.get_job_id())
            return False
        log.info("running", job=str(job.get_job_id()), flink_logs=os.environ["FLINK_LOG_DIR"])
        stop, result = threading.Event(), job.get_job_execution_result()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        while not result.done():
            if stop.wait(0.2):
                print(_stop_with_savepoint(job))
                log.info("stopped", note="to go on from here, give that path as --from-savepoint")
                return False
        result.result()
    except (Py4JJavaError, JavaException) as error:
        raise ClusterError(f"Flink: {_root_cause(str(error))}") from None
    return True


def _stop_with_savepoint(job: Any) -> str:
    """PyFlink's own method calls one that Flink 2 no longer has."""
    portable = get_gateway().jvm.org.apache.flink.core.execution.SavepointFormatType.CANONICAL
    return job._j_job_client.stopWithSavepoint(False, None, portable).get()


def _root_cause(trace: str) -> str:
    """The last line of a Java trace, or of a Python one inside it, that is not a frame."""
    return [line for line in trace.splitlines() if line and not line[0].isspace()][-1].removeprefix(
        "Caused by: "
    )
