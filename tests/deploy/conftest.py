import pytest

from tests.deploy.support import output_of
from tests.support.waiting import program


@pytest.fixture(scope="session")
def conda(tmp_path_factory):
    """A folder with conda-forge's Compose, and a newer Mosquitto than Debian's."""
    folder = tmp_path_factory.mktemp("conda") / "programs"
    output_of(
        program("micromamba"),
        "create",
        "-qy",
        "-p",
        folder,
        "-c",
        "conda-forge",
        "docker-compose",
        "mosquitto",
    )
    return folder
