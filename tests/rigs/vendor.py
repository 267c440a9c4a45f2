"""A vendor's stack, started apart from the drill: `pagedrill canary`, and a real Prometheus and Alertmanager.

The drill gets a site file that holds URLs and nothing of the rules or the routing.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

import psutil
import requests
import yaml
from bench import ROOT
from forked import Forked

from pagedrill.binaries.process import serve
from pagedrill.binaries.programs import alertmanager
from pagedrill.targets.live.rotation.turns import DAY_VARIABLE, FIRST_NIGHT
from rigs.base import free_port

BRISK = ROOT / "fixtures/brisk"
TOKENS = {"PAGEDRILL_CANARY_TOKEN": "canary-s3cret", "HOOK_TOKEN": "hook-s3cret", "PD_TOKEN": "pd-s3cret"}
USUAL_PLACE = {DAY_VARIABLE: str(FIRST_NIGHT)}  # so that no test depends on the day
STAGING = ("--drill-target=staging", "--drill-for-real")
XID = "features/brisk.feature::A GPU reports a fatal XID"
KILLED = "features/brisk.feature::The GPU exporter on one node is killed"
METRIC = "features/brisk.feature::A bad evaluation arrives as a metric"
ALERT = "features/brisk.feature::A bad evaluation arrives as the customer's own alert"
HEALTHY = "features/brisk.feature::A busy, healthy cluster pages nobody"


def use_brisk_site(bench):
    for name in ("site", "features"):
        shutil.rmtree(bench.folder / name)
        shutil.copytree(BRISK / name, bench.folder / name)


def call(method, url, **arguments):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, timeout=20, **arguments)


def until(condition, patience=90):
    give_up = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return value


def command(bench, *arguments, **environment):
    """Start the `pagedrill` command in the bench's folder."""
    variables = os.environ | TOKENS | {"PAGEDRILL_STATE": str(bench.folder / "state")} | environment
    return Forked("pagedrill", arguments, bench.folder, variables, stderr=subprocess.PIPE)


class Canary:
    def __init__(self, process):
        self.process = process
        ready = process.stderr.readline()
        assert "takes orders" in ready, ready + process.stderr.read()
        self.url = re.search(r"http://\S+", ready)[0]
        self.printed = os.read(process.stdout.fileno(), 2**16).decode()
        self.scrape_configs = yaml.safe_load(self.printed)["scrape_configs"]

    def order(self, method, path, **arguments):
        headers = {"Authorization": f"Bearer {TOKENS['PAGEDRILL_CANARY_TOKEN']}"}
        return call(method, self.url + path, headers=headers, **arguments)

    @property
    def status(self):
        return self.order("GET", "/status").json()

    @property
    def faults(self):
        return self.status["faults"]


@contextmanager
def canary(bench, *options):
    with command(bench, "canary", "--port=0", "--control=127.0.0.1:0", *options) as process:
        try:
            yield Canary(process)
        finally:
            process.terminate()


class Vendor:
    """Edit `rules`, `receivers`, `jobs` and `staging`, then `start`."""

    def __init__(self, bench, tools, running):
        self.bench, self._tools, self._running = bench, tools, running
        use_brisk_site(bench)
        self.rules = yaml.safe_load(bench.path("rules/alerts.yml").read_text())["groups"][0]["rules"]
        self.route = yaml.safe_load(bench.path("alertmanager.yml").read_text())["route"]
        self.site = yaml.safe_load(bench.path("site.yaml").read_text())
        for key in ("monitoring", "receivers"):
            del self.site[key]
        shutil.rmtree(bench.path("rules"))
        for name in ("alertmanager.yml", "prometheus.yml"):
            bench.path(name).unlink()
        self.hook = f"127.0.0.1:{free_port()}"
        hook = {"kind": "webhook", "listen": self.hook, "token_env": "HOOK_TOKEN"}
        sources = {"pager": hook | {"desk": "infrastructure"}, "chat": hook | {"desk": "model", "as": "chat"}}
        self.staging = {"allow_nodes": ["canary-1", "canary-2"], "sources": sources, "poll": "1s", "settle": "40s"}
        self.staging["expect_nodes"] = 0
        self.receivers = {"pager": self.webhook("pager"), "model-team": self.webhook("chat"), "triage": {}}
        self.jobs = []
        self.night = USUAL_PLACE
        self.write_site()

    def webhook(self, source):
        token = {"authorization": {"credentials": TOKENS["HOOK_TOKEN"]}}
        return {"webhook_configs": [{"url": f"http://{self.hook}/{source}", "http_config": token}]}

    def write_site(self):
        self.bench.write("site.yaml", yaml.safe_dump(self.site | {"staging": self.staging}, sort_keys=False))

    def start(self, *shown):
        """`shown` are the servers whose URLs the drill is given."""
        self.write_site()
        self.canary = self._running.enter_context(canary(self.bench))
        receivers = [{"name": name, **entries} for name, entries in self.receivers.items()]
        routing = json.dumps({"route": self.route, "receivers": receivers})
        known = set(psutil.Process().children())
        self.alertmanager = self._running.enter_context(alertmanager(self._tools.alertmanager, routing))
        [self._router] = set(psutil.Process().children()) - known
        self.prometheus = self._running.enter_context(self._prometheus())
        self.site["canary"] = {"url": self.canary.url}
        for name in shown:
            self.staging[name] = {"url": f"http://{getattr(self, name).address}", "timeout": "3s"}
        self.write_site()

    def _prometheus(self):
        folder = self.bench.folder / "vendor"
        folder.mkdir()
        (folder / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": self.rules}]}))
        config = {
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s", "external_labels": {"cluster": "c1"}},
            "rule_files": ["rules.yml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [self.alertmanager.address]}]}]},
            "scrape_configs": self.canary.scrape_configs + self.jobs,
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        flags = [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'data'}"]
        return serve("Prometheus", self._tools.prometheus.path, flags, folder)

    def stop_alertmanager(self):
        self._router.send_signal(signal.SIGKILL)

    def raise_alert(self, **labels):
        """A real incident, which has nothing to do with the drill."""
        now = datetime.now(UTC)
        times = {"startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
        alert = {"labels": {"team": "infrastructure", **labels}, **times}
        assert self.alertmanager.request("POST", "/api/v2/alerts", json=[alert]).ok

    @property
    def environment(self):
        return {"PAGEDRILL_STATE": str(self.bench.folder / "state"), **TOKENS, **self.night}

    def drill(self, *arguments):
        shutil.rmtree(self.bench.out, ignore_errors=True)
        return self.bench.start_warm(*arguments, *STAGING, **self.environment)

    def run(self, *arguments, once_it_is_in=None):
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.bench.run_warm, *arguments, *STAGING, **self.environment)
            if once_it_is_in:
                until(lambda: self.journal or running.done())
                time.sleep(1)
                once_it_is_in()
            return running.result()

    @property
    def journal(self):
        return list((self.bench.folder / "state").glob("*/*.json"))


@contextmanager
def vendor_stack(bench, tools):
    with ExitStack() as running:
        yield Vendor(bench, tools, running)
