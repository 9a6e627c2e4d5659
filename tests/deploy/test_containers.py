import getpass
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from streamer.config import load_with_models
from tests.deploy.support import DEPLOY, ROOT, output_of, server, shipped
from tests.support.waiting import free_port

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
MANIFEST = DEPLOY / "kubernetes/streamer.yaml"
OBJECTS = {item["kind"]: item for item in yaml.safe_load_all(MANIFEST.read_text())}
POD = OBJECTS["StatefulSet"]["spec"]["template"]["spec"]
SERVICES = shipped("compose/compose.yaml")["services"]
PASSWORDS = {"MQTT_PASSWORD": "it's a $ecret", "GRAFANA_PASSWORD": "another"}


def instruction(name):
    return re.findall(f"^{name} (.*)", DOCKERFILE, re.MULTILINE)[-1]


def mounts(service):
    """Sources, by their place in the container."""
    return {volume.split(":")[1]: volume.split(":")[0] for volume in SERVICES[service]["volumes"]}


def test_the_build_context_is_what_the_dockerfiles_copy():
    both = DOCKERFILE + (DEPLOY / "flink/Dockerfile").read_text()
    copied = {name for line in re.findall("^COPY ([^-].*)", both, re.MULTILINE) for name in line.split()[:-1]}
    assert copied == set(re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert [name for name in copied if not (ROOT / name).exists()] == []


def test_the_pod_runs_as_the_images_user_who_is_not_root():
    user = POD["securityContext"]
    assert instruction("USER") == f"{user['runAsUser']}:{user['runAsGroup']}"
    assert user["runAsUser"] != 0


@pytest.mark.parametrize(
    "text",
    [(DEPLOY / "compose/streamer/config.yaml").read_text(), OBJECTS["ConfigMap"]["data"]["config.yaml"]],
    ids=["compose", "kubernetes"],
)
def test_a_containers_config_uses_the_images_port_and_volume(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    config, _ = load_with_models(tmp_path / "config.yaml")
    assert config.http.listen == f"0.0.0.0:{instruction('EXPOSE')}"
    assert config.state_dir.is_relative_to(instruction("VOLUME"))


def test_the_flink_example_mounts_its_config_and_its_state(tmp_path):
    files, _, deployment = yaml.safe_load_all((DEPLOY / "flink/streamer.yaml").read_text())
    (tmp_path / "config.yaml").write_text(files["data"]["config.yaml"])
    config, _ = load_with_models(tmp_path / "config.yaml")
    (container,) = deployment["spec"]["podTemplate"]["spec"]["containers"]
    places = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert str(config.state_dir) == places["state"]
    assert f"{places['config']}/config.yaml" in deployment["spec"]["job"]["args"]
    assert config.http.listen == f"0.0.0.0:{container['ports'][0]['containerPort']}"


def test_the_images_volume_is_one_that_lasts():
    assert mounts("streamer")[instruction("VOLUME")] in shipped("compose/compose.yaml")["volumes"]
    (claim,) = OBJECTS["StatefulSet"]["spec"]["volumeClaimTemplates"]
    mount = {"name": claim["metadata"]["name"], "mountPath": instruction("VOLUME")}
    assert mount in POD["containers"][0]["volumeMounts"]


def test_kubernetes_accepts_the_manifest():
    said = output_of(Path(sys.executable).with_name("kubernetes-validate"), "--strict", MANIFEST)
    assert said.count("passed for resource") == len(OBJECTS)


def test_compose_mounts_only_files_that_exist():
    sources = [source for service in SERVICES for source in mounts(service).values() if source[0] == "."]
    assert sources
    assert [source for source in sources if not (DEPLOY / "compose" / source).exists()] == []


def test_compose_opens_only_the_broker_to_the_network():
    ports = [port for service in SERVICES.values() for port in service["ports"]]
    assert [port for port in ports if not port.startswith("127.0.0.1:")] == SERVICES["mosquitto"]["ports"]


def test_composes_prometheus_differs_only_in_its_hosts():
    text = (DEPLOY / "compose/prometheus.yml").read_text()
    on_one_host = re.sub(r'"(streamer|alertmanager):', '"127.0.0.1:', text)
    assert yaml.safe_load(on_one_host) == shipped("prometheus/prometheus.yml")


def test_grafana_is_provisioned_with_the_dashboards_and_a_prometheus():
    (provider,) = shipped("grafana/provisioning/dashboards/streamer.yml")["providers"]
    (source,) = shipped("grafana/provisioning/datasources/streamer.yml")["datasources"]
    assert mounts("grafana")[provider["options"]["path"]] == "../grafana/dashboards"
    assert SERVICES["grafana"]["environment"][source["url"].removeprefix("$")] == "http://prometheus:9090"
    scraping = shipped("compose/prometheus.yml")["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


def compose(conda):
    return [conda / "bin/docker-compose", "--env-file", os.devnull, "-f", DEPLOY / "compose/compose.yaml"]


@pytest.mark.slow
def test_compose_accepts_the_file(conda):
    resolved = json.loads(output_of(*compose(conda), "config", "--format", "json", env=PASSWORDS))
    assert set(resolved["services"]) == {"mosquitto", "streamer", "prometheus", "alertmanager", "grafana"}
    build = resolved["services"]["streamer"]["build"]
    assert Path(build["context"], build["dockerfile"]).samefile(DEPLOY / "Dockerfile")


@pytest.mark.slow
@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(conda, missing):
    environment = PASSWORDS | {missing: ""}
    done = subprocess.run([*compose(conda), "config"], env=environment, capture_output=True, text=True)
    assert done.returncode != 0
    assert missing in done.stderr


@pytest.mark.slow
def test_composes_broker_admits_only_its_password(conda, tmp_path):
    port = free_port()
    places = {
        "listener 1883": f"user {getpass.getuser()}\nlistener {port} 127.0.0.1",
        "/tmp/passwords": f"{tmp_path}/passwords",
        "/mosquitto/config/conf.d": f"{DEPLOY}/mosquitto",
        "/mosquitto/config/": f"{tmp_path}/",
        "/mosquitto/data/": f"{tmp_path}/",
        "$$": "$",
    }

    def moved(text):
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

    def is_admitted(*login):
        command = [conda / "bin/mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), "-t", "plug", "-m", "1"]
        return subprocess.run([*command, *login], capture_output=True, timeout=30).returncode == 0

    (tmp_path / "mosquitto.conf").write_text(moved((DEPLOY / "compose/mosquitto.conf").read_text()))
    environment = PASSWORDS | {"PATH": f"{conda}/sbin:{conda}/bin:{os.defpath}"}
    user = shipped("compose/streamer/config.yaml")["mqtt"]["username"]
    with server([*map(moved, SERVICES["mosquitto"]["command"])], port, tmp_path / "log", env=environment):
        assert is_admitted("-u", user, "-P", PASSWORDS["MQTT_PASSWORD"])
        assert not is_admitted("-u", user, "-P", "wrong")
        assert not is_admitted()
