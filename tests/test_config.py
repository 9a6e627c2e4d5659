import re

import pytest

from streamer import InputError
from streamer.config import load_with_models

MONITOR = "monitors: [{name: a, topic: 't/{device}', model: laser-printer%s}]\n"


def load(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_with_models(tmp_path / "config.yaml")[0]


def test_paths_are_relative_to_the_file(tmp_path):
    config = load(tmp_path, MONITOR % "" + "mqtt: {url: 'mqtts://broker', ca_file: ca.pem}")
    assert (config.state_dir, config.mqtt.ca_file) == (tmp_path / "state", tmp_path / "ca.pem")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        (MONITOR % ", valu: w", "monitors[0].valu: unknown key"),
        (MONITOR % ", value: 'a..b'", "monitors[0].value[0]: 'a..b' is not a path"),
        (MONITOR % ", value: [a, b]", "monitor 'a': value: names 2 path(s), and the model takes 1"),
        (MONITOR % ", timezone: Berlin", "monitors[0].timezone: 'Berlin' is not a time zone"),
        (
            MONITOR % ", alerts: {silent: {after: soon}}",
            "monitors[0].alerts.silent.after: 'soon' is not a duration",
        ),
        (
            MONITOR % ", alerts: {stalled: {phases: {redy: 5m}}}",
            "monitor 'a': alerts.stalled.phases: the model has no",
        ),
        (MONITOR.replace("laser-printer", "gone.yaml") % "", "gone.yaml: No such file"),
        (MONITOR.replace("t/", "streamer/") % "", "monitors[0].topic: is under mqtt.prefix"),
        (MONITOR % "" + "mqtt: {url: 'http://broker'}", "mqtt.url: must be mqtt://host:port"),
        (MONITOR % "" + "http: {listen: 10464}", "http.listen: must be a host and a port"),
    ],
)
def test_a_bad_config_is_refused_with_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"config.yaml: .*{re.escape(message)}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "mqtt", ["{url: 'mqtt://me:hunter2@broker'}", "{password: hunter2}", "{password: hunter2"]
)
def test_a_password_in_the_config_is_refused_and_not_repeated(tmp_path, mqtt):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, MONITOR % "" + f"mqtt: {mqtt}")
    assert "hunter2" not in str(refusal.value)
