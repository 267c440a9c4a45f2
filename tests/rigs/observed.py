"""A real Prometheus and Alertmanager that run fixtures/brisk on the canary, for a test to read."""

import json
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml
from bench import Bench

from pagedrill.binaries.process import serve
from pagedrill.binaries.programs import alertmanager
from rigs.vendor import call, canary, until, use_brisk_site

SECRET = "s3cret-in-a-link-0123"
ODD_JOB = "../cooling <b>"
COOLING = 'cdu_supply_celsius{loop="a \\"1\\"\\n# x",token="%s"} 31.5\ncdu_unread 1\n' % SECRET  # noqa: UP031


@contextmanager
def answering(answer):
    """A server on loopback. `answer` takes the request, and gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def relay(url, edit=lambda path, reply: (200, reply)):
    """It stands before a real server. Also gives the headers of each request."""
    headers = []

    def answer(request):
        headers.append(request.headers)
        return edit(request.path, call("GET", url + request.path).json())

    with answering(answer) as own:
        yield own, headers


class Observed:
    """`bench` has the hand-written site. Beside the canary there is an exporter with no profile."""

    def __init__(self, folder, tools, running):
        self.bench = bench = Bench(folder)
        use_brisk_site(bench)
        bench.set("site.yaml", canary={"nodes": ["gpu-node-001", "gpu-node-002"]})
        self.canary = running.enter_context(canary(bench))
        cooling = running.enter_context(answering(lambda request: (200, COOLING)))
        # No alert is raised, and if one were, its message would stay on loopback.
        bench.set("alertmanager.yml", **{"global": {"http_config": {"proxy_url": cooling}}})
        router = running.enter_context(alertmanager(tools.alertmanager, bench.path("alertmanager.yml").read_text()))
        cool = {"alert": "Hot", "expr": 'cdu_supply_celsius{loop!="b",job=~".+"}>45', "labels": {"team": "model"}}
        cool["annotations"] = {"runbook": f"https://wiki.example/x?token={SECRET}"}
        bench.write("rules/cooling.yml", json.dumps({"groups": [{"name": "cooling", "rules": [cool]}]}))
        config = yaml.safe_load(bench.path("prometheus.yml").read_text())
        config["alerting"]["alertmanagers"] = [{"static_configs": [{"targets": [router.address]}]}]
        own = {"job_name": ODD_JOB, "static_configs": [{"targets": [cooling.removeprefix("http://")]}]}
        own["authorization"] = {"credentials": SECRET}
        config["scrape_configs"] = [*self.canary.scrape_configs, own]
        bench.write("live.yml", json.dumps(config))
        flags = [f"--config.file={bench.path('live.yml')}", f"--storage.tsdb.path={folder / 'data'}"]
        self.server = running.enter_context(serve("Prometheus", tools.prometheus.path, flags, folder))
        self.prometheus, self.alertmanager = f"http://{self.server.address}", f"http://{router.address}"
        self.options = ["--from-prometheus", self.prometheus, "--alertmanager-url", self.alertmanager]
        until(lambda: self._has("min(changes(DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION[5m])) >= 3"))

    def _has(self, query):
        return self.server.request("GET", "/api/v1/query", params={"query": query}).json()["data"]["result"]


@contextmanager
def observed_stack(folder, tools):
    with ExitStack() as running:
        yield Observed(folder, tools, running)
