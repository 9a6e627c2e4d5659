"""A real Prometheus on loopback."""

import json
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

from tests.support.daemon import get
from tests.support.waiting import free_port, program, wait_for


@contextmanager
def prometheus(folder, target_port, **config):
    """Scrapes the port. Yields a function from a query to its series."""
    job = {"job_name": "streamer", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    pace = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    (folder / "prometheus.yml").write_text(json.dumps({"global": pace, "scrape_configs": [job], **config}))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb"]
    with (folder / "prometheus.log").open("w") as log:
        process = subprocess.Popen(
            [program("prometheus"), *flags, f"--web.listen-address={address}"], stderr=log
        )
    try:
        wait_for(lambda: get(f"http://{address}/-/ready"), explain=(folder / "prometheus.log").read_text)
        yield lambda query: json.loads(get(f"http://{address}/api/v1/query?{urlencode({'query': query})}"))[
            "data"
        ]["result"]
    finally:
        process.kill()
        process.wait()
