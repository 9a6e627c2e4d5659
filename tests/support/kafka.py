"""A real Kafka broker on loopback, and Flink's connector for it. Maven fetches both."""

import hashlib
import subprocess
from pathlib import Path

import trustme
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from tests.support.waiting import free_port, program, wait_for

ROOT = Path(__file__).parents[2]
USER, PASSWORD = "streamer", "hunter2-kafka"
SETTINGS = """
process.roles=broker,controller
node.id=1
listeners={listeners},CONTROLLER://127.0.0.1:{controller}
advertised.listeners={listeners}
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
controller.quorum.voters=1@127.0.0.1:{controller}
log.dirs=data
log.retention.ms=-1
log.message.timestamp.after.max.ms=9223372036854775807
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
ssl.keystore.type=PEM
ssl.keystore.location=server.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=\
    org.apache.kafka.common.security.plain.PlainLoginModule required user_{user}="{password}";
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
    org.apache.kafka.common.security.scram.ScramLoginModule required;
"""


def jars_of(pom):
    folder = ROOT / ".venv-kafka" / hashlib.sha256(pom.read_bytes()).hexdigest()[:12]
    if not (folder / "complete").exists():
        fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        subprocess.run([program("mvn"), "--batch-mode", "--quiet", "--file", pom, *fetch], check=True)
        (folder / "complete").touch()
    return sorted(folder.glob("*.jar"))


def connector():
    """The one that the image holds."""
    (jar,) = jars_of(ROOT / "deploy/flink/pom.xml")
    return jar


def from_the_start(topic):
    """The options of `streamer cluster` to read all of it."""
    return (
        "--kafka",
        topic,
        "-D",
        f"pipeline.jars={connector().as_uri()}",
        "-D",
        "kafka.auto.offset.reset=earliest",
    )


def write_certificate(authority, name, path):
    """With its key, in PKCS #8, which is the only form that Java reads."""
    issued = authority.issue_cert(name)
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    text = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(text + issued.cert_chain_pems[0].bytes())


class Kafka:
    """It has a port for each of three protocols. `SSL` wants `client.pem`, and `SASL_SSL` a password."""

    def __init__(self, folder):
        self._addresses = {name: f"127.0.0.1:{free_port()}" for name in ("PLAINTEXT", "SSL", "SASL_SSL")}
        self.folder, self.address, self._topics = folder, self._addresses["PLAINTEXT"], 0
        self._client = {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        classes = ":".join(map(str, jars_of(Path(__file__).with_name("kafka.pom.xml"))))
        self._java = [program("java"), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", classes]
        folder.mkdir(exist_ok=True)
        (authority := trustme.CA()).cert_pem.write_to_path(folder / "ca.pem")
        write_certificate(authority, "127.0.0.1", folder / "server.pem")
        write_certificate(authority, USER, folder / "client.pem")
        listeners = ",".join(f"{name}://{address}" for name, address in self._addresses.items())
        (folder / "server.properties").write_text(
            SETTINGS.format(listeners=listeners, controller=free_port(), user=USER, password=PASSWORD)
        )
        scram = "--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        formatting = ["kafka.tools.StorageTool", "format", "-t", "streamer-tests-kafka0A", *scram, "-c"]
        subprocess.run(
            [*self._java, *formatting, "server.properties"], cwd=folder, check=True, capture_output=True
        )
        self.process = None
        self.start()

    def start(self):
        """Unless it is running."""
        if self.process and self.process.poll() is None:
            return
        log = self.folder / "kafka.log"
        with log.open("w") as output:
            command = [*self._java, "kafka.Kafka", "server.properties"]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        try:
            wait_for(lambda: "Kafka Server started" in log.read_text(), 180, lambda: log.read_text()[-3000:])
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def new_topic(self, partitions=2, settings=None, name=None):
        """As `--kafka` takes it."""
        self._topics += 1
        admin, name = AdminClient(self._client), name or f"readings{self._topics}"
        admin.create_topics([NewTopic(name, partitions, 1, config=settings or {})])[name].result(60)
        return f"{self.address}/{name}"

    def by(self, protocol, topic):
        """The same topic, at that protocol's port."""
        return topic.replace(self.address, self._addresses[protocol])

    def write(self, topic, records):
        """Each is a key, a value and a time in seconds. Returns once Kafka has them all."""
        errors = []
        producer = Producer(
            self._client | {"enable.idempotence": True, "queue.buffering.max.messages": 0},
            on_delivery=lambda error, _: error and errors.append(error),
        )
        for key, value, time in records:
            producer.produce(topic.partition("/")[2], value, key, timestamp=round(1000 * time))
        assert (producer.flush(120), errors) == (0, [])

    def read(self, topic):
        """All its records, partition by partition."""
        consumer, records = Consumer(self._client | {"group.id": "tests"}), []
        name = topic.partition("/")[2]
        for number in consumer.list_topics(name, 60).topics[name].partitions:
            consumer.assign([partition := TopicPartition(name, number, 0)])
            if count := consumer.get_watermark_offsets(partition, 60)[1]:
                records += consumer.consume(count, 60)
        consumer.close()
        return records
