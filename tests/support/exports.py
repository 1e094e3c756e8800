"""hwtally export, and a real Prometheus that scrapes it."""

import http.client
import json
import re
import urllib.parse
from contextlib import closing, contextmanager

from prometheus_client.parser import text_string_to_metric_families

TOKEN = "0123456789abcdef"


def series(text):
    """Each metric's samples, as pairs of labels and value."""
    found = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            found.setdefault(sample.name.removeprefix("hwtally_"), []).append((sample.labels, sample.value))
    return found


def value_of(found, name, **labels):
    values = [value for own, value in found.get(name, []) if labels.items() <= own.items()]
    assert len(values) <= 1
    return values[0] if values else None


def get(port, path="/metrics", token=None, method="GET"):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, headers={"Authorization": f"Bearer {token}"} if token else {})
        response = connection.getresponse()
        return response.status, response.read().decode()


@contextmanager
def exporter(client, *options):
    """Gives its port."""
    with client.spawn(client.hwtally, "export", "--listen", 0, *options) as process:
        try:
            announced = next(line for line in process.stderr if "serving" in line)
            yield int(re.search(r"https?://127\.0\.0\.1:(\d+)/metrics", announced)[1])
            process.terminate()
            assert process.wait(60) == 0, process.stderr.read()
        finally:
            process.kill()


@contextmanager
def prometheus(tree, folder, ports):
    """With the shipped rules. Gives a function from an expression to its values."""
    scrape = {
        "job_name": "hwtally",
        "authorization": {"credentials": TOKEN},
        "static_configs": [{"targets": [f"127.0.0.1:{port}" for port in ports]}],
    }
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
        "rule_files": [str(tree.prefix / "share/hwtally/prometheus/*.yml")],
        "scrape_configs": [scrape],
    }
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    options = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    with tree.spawn("prometheus", *options, "--web.listen-address=127.0.0.1:0") as server:
        port = next(int(m[1]) for line in server.stderr if (m := re.search(r"Listening on.*:(\d+)$", line)))

        def query(expression):
            status, text = get(port, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            assert status in (200, 503), text  # while it starts
            return (
                [float(entry["value"][1]) for entry in json.loads(text)["data"]["result"]]
                if status == 200
                else []
            )

        yield query
        server.kill()
