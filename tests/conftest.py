import signal
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.bench import Bench
from tests.support.broker import Mosquitto, Peer
from tests.support.daemon import Daemon
from tests.support.hivemq import HiveMq
from tests.support.kafka import Kafka
from tests.support.rabbitmq import RabbitMq
from tests.support.waiting import lacking

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell ignores SIGINT for a job in the background, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference vectors and real recordings, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        lacking("../shared, with the reference vectors and real recordings, is absent")
    return folder


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    yield made
    made.close()


@pytest.fixture
def broker(tmp_path, request):
    """Mosquitto, unless the test is marked `on_both_brokers` or `on_every_broker`."""
    kind = {"rabbitmq": RabbitMq, "hivemq": HiveMq}.get(getattr(request, "param", None), Mosquitto)
    server = kind(tmp_path / "broker")
    yield server
    server.stop()


@pytest.fixture
def refusing():
    """An address that this test holds, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="session")
def _kafka(tmp_path_factory):
    server = Kafka(tmp_path_factory.mktemp("kafka"))
    yield server
    server.kill()


@pytest.fixture
def kafka(_kafka):
    _kafka.start()
    return _kafka


@pytest.fixture
def peer(broker):
    client = Peer(broker.port)
    yield client
    client.close()


@pytest.fixture
def make_daemon(tmp_path):
    """Makes daemons, not yet started, and kills what is left of them."""
    made = []

    def make(*monitors, **config):
        made.append(Daemon(tmp_path / f"daemon{len(made)}", monitors, **config))
        return made[-1]

    yield make
    for daemon in made:
        daemon.kill()


@pytest.fixture
def run(broker, make_daemon):
    """Starts a daemon on `broker` with these monitors, and waits until it is ready."""
    return lambda *monitors, **mqtt: make_daemon(*monitors, mqtt={"url": broker.url, **mqtt}).start()
