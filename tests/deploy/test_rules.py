import re

import pytest

from streamer.engine.alert_table import BY_NAME
from tests.deploy.support import DEPLOY, ROOT, output_of, shipped
from tests.support.waiting import program

RULES = [rule for group in shipped("prometheus/streamer.rules.yml")["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


def test_prometheus_accepts_the_config_and_its_rules():
    said = output_of(program("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert f"{len(RULES)} rules found" in said


def test_the_rules_pass_their_own_tests():
    tests = DEPLOY / "prometheus/streamer.rules.test.yml"
    assert "SUCCESS" in output_of(program("promtool"), "test", "rules", tests)


@pytest.mark.parametrize("firing", [True, False])
def test_those_tests_see_every_alert_both_firing_and_quiet(firing):
    cases = shipped("prometheus/streamer.rules.test.yml")["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if bool(check["exp_alerts"]) == firing} == set(ALERTS)


def test_each_of_a_devices_alerts_has_a_rule():
    watched = re.findall(r'held{alert="(\w+)"}', " ".join(rule["expr"] for rule in ALERTS.values()))
    assert sorted(watched) == sorted(BY_NAME)


def test_every_alert_has_a_runbook():
    for name, rule in ALERTS.items():
        page, anchor = rule["annotations"]["runbook"].split("#")
        headings = re.findall(r"^#+ (.*)", (ROOT / page).read_text(), re.MULTILINE)
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
        assert f"`{name}`" in (ROOT / "docs/operating/deploy.md").read_text()


def test_alertmanager_accepts_its_config():
    assert "SUCCESS" in output_of(program("amtool"), "check-config", DEPLOY / "alertmanager/alertmanager.yml")
