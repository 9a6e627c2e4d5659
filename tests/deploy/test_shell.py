import os
import sys
import tomllib
from pathlib import Path

import pytest

from tests.deploy.support import ROOT, output_of
from tests.support.waiting import program

INSTALLED = Path(sys.executable).with_name("streamer")


def test_version_is_the_projects():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert output_of(INSTALLED, "--version") == f"streamer {version}\n"


@pytest.mark.parametrize(
    ("typed", "offered"), [("sch", "schema"), ("schema m", "model"), ("backup --out", "--output")]
)
def test_bash_completes_after_the_documented_install(tmp_path, typed, offered):
    press_tab = f"""
        streamer --install-completion > /dev/null && source ~/.bashrc
        COMP_WORDS=(streamer {typed}) COMP_CWORD={len(typed.split())}
        $(complete -p streamer | sed -E 's/.* -F ([^ ]+).*/\\1/') streamer
        echo "${{COMPREPLY[@]}}"
    """
    environment = {"HOME": str(tmp_path), "PATH": f"{INSTALLED.parent}{os.pathsep}{os.environ['PATH']}"}
    assert output_of(program("bash"), "-c", press_tab, env=environment).split() == [offered]
