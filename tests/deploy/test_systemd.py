import sys

import pytest

from streamer.config import load_with_models
from tests.deploy.support import DEPLOY, output_of
from tests.support.waiting import program

UNIT = DEPLOY / "systemd/streamer.service"


def test_the_config_keeps_its_state_where_the_unit_may_write():
    config, _ = load_with_models(DEPLOY / "systemd/config.yaml")
    assert "StateDirectory=streamer" in UNIT.read_text().splitlines()
    assert config.state_dir.is_relative_to("/var/lib/streamer")


@pytest.mark.slow
def test_systemd_has_no_complaint(tmp_path):
    # It checks that the commands exist. An unknown key is only a warning, so nothing may be printed.
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/streamer", sys.prefix))
    assert output_of(program("systemd-analyze"), "verify", "--recursive-errors=no", unit) == ""


@pytest.mark.slow
def test_systemd_rates_the_exposure_at_most_2_of_10():
    said = output_of(program("systemd-analyze"), "security", "--offline=true", "--threshold=20", UNIT)
    assert "Overall exposure level" in said
