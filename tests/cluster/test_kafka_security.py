"""The bridge and the job against a real Kafka that wants TLS, and a password or a certificate."""

import pytest
import trustme

from tests.cluster.records import PRINTERS
from tests.cluster.test_kafka import counts
from tests.support.bridge import start_bridge
from tests.support.daemon import streamer
from tests.support.kafka import PASSWORD, USER, from_the_start

pytestmark = pytest.mark.cluster

LOGINS = {"PLAIN": "plain.PlainLoginModule", "SCRAM-SHA-512": "scram.ScramLoginModule"}


@pytest.fixture
def place(broker, make_daemon):
    return make_daemon(PRINTERS, mqtt={"url": broker.url})


def protocol_of(mechanism):
    return "SASL_SSL" if mechanism else "SSL"


def written(path, properties):
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return "--kafka-properties", path


def for_the_bridge(kafka, place, mechanism, password=PASSWORD, authority=None):
    """Without a mechanism, it shows a certificate."""
    own = {"sasl.mechanism": mechanism, "sasl.username": USER, "sasl.password": password}
    if not mechanism:
        own = dict.fromkeys(("ssl.certificate.location", "ssl.key.location"), kafka.folder / "client.pem")
    tls = {
        "security.protocol": protocol_of(mechanism),
        "ssl.ca.location": authority or kafka.folder / "ca.pem",
    }
    return written(place.folder / "bridge.properties", tls | own)


def for_the_job(kafka, place, mechanism, password=PASSWORD, authority=None):
    """As Kafka's own tools take them."""
    own = {"ssl.keystore.type": "PEM", "ssl.keystore.location": kafka.folder / "client.pem"}
    if mechanism:
        module = f"org.apache.kafka.common.security.{LOGINS[mechanism]}"
        login = f'{module} required username="{USER}" password="{password}";'
        own = {"sasl.mechanism": mechanism, "sasl.jaas.config": login}
    tls = {"ssl.truststore.type": "PEM", "ssl.truststore.location": authority or kafka.folder / "ca.pem"}
    return written(place.folder / "job.properties", {"security.protocol": protocol_of(mechanism)} | tls | own)


@pytest.fixture(params=["password", "authority"])
def wrong(request, tmp_path):
    """What to give the client, and a word that its error must hold."""
    if request.param == "password":
        return {"password": f"not-{PASSWORD}"}, "uthentication"
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    return {"authority": tmp_path / "other.pem"}, "certif"


@pytest.mark.parametrize("mechanism", [*LOGINS, None])
def test_readings_go_through_it_and_no_log_has_the_password(flink, kafka, place, peer, mechanism):
    topic = kafka.by(protocol_of(mechanism), kafka.new_topic())
    flink.submit(place.path, *from_the_start(topic), *for_the_job(kafka, place, mechanism))
    start_bridge(place, topic, *for_the_bridge(kafka, place, mechanism))
    peer.publish("office/power", *({"id": device, "w": 11} for device in "abc"))
    flink.wait(lambda: counts(place, "readings_total", "monitor") == {"printers": 3})
    logs = [place.folder / "log", *flink.folder.glob("*.out"), *flink.folder.glob("*.log")]
    assert [log.name for log in logs if PASSWORD in log.read_text()] == []


def test_a_bridge_that_is_not_let_in_says_why_and_loses_nothing(kafka, place, peer, wrong):
    (given, word), topic = wrong, kafka.new_topic()
    secure = kafka.by("SASL_SSL", topic)
    start_bridge(place, secure, *for_the_bridge(kafka, place, "SCRAM-SHA-512", **given))
    peer.publish("office/power", {"id": "a", "w": 11})
    place.wait(lambda: word in str(place.logged("Kafka fails")) and place.logged("waiting for Kafka"))
    assert (place.stop(), kafka.read(topic), PASSWORD in place.log()) == (0, [], False)
    start_bridge(place, secure, *for_the_bridge(kafka, place, "SCRAM-SHA-512"))
    place.wait(lambda: len(kafka.read(topic)) == 1)


def test_a_job_that_is_not_let_in_says_why(kafka, place, wrong):
    (given, word), topic = wrong, kafka.by("SASL_SSL", kafka.new_topic())
    options = for_the_job(kafka, place, "SCRAM-SHA-512", **given)
    done = streamer("cluster", place.path, *from_the_start(topic), *options, timeout=180)
    assert (done.returncode, word in done.stderr.splitlines()[-1]) == (1, True), done.stderr
    assert PASSWORD not in done.stdout + done.stderr
