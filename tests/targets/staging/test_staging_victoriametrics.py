"""A staging drill of a real VictoriaMetrics and vmalert."""

import json
from contextlib import ExitStack, contextmanager
from datetime import datetime

import pytest
from rigs.base import free_port
from rigs.vendor import XID, Vendor, until

from pagedrill.binaries.process import serve
from pagedrill.binaries.victoriametrics import locate_victoriametrics, victoriametrics
from pagedrill.clients.prometheus_api import PrometheusApi
from pagedrill.model.config.staging_settings import Tenanted

INTERVAL, DELAY = 2, 2


class OnVictoriaMetrics(Vendor):
    """The storage scrapes, and hides the last 30 s from any query that does not say otherwise."""

    @contextmanager
    def _prometheus(self):
        programs, folder, address = (
            locate_victoriametrics(print),
            self.bench.folder / "vendor",
            f"127.0.0.1:{free_port()}",
        )
        folder.mkdir()
        group = {"name": "all", "rules": self.rules, "params": {"nocache": ["1"]}}
        (folder / "rules.yml").write_text(json.dumps({"groups": [group]}))
        jobs = {"global": {"scrape_interval": "2s"}, "scrape_configs": self.canary.scrape_configs}
        (folder / "scrape.yml").write_text(json.dumps(jobs))
        flags = [f"-promscrape.config={folder}/scrape.yml", f"-vmalert.proxyURL=http://{address}"]
        flags += [
            "-promscrape.config.strictParse=false",
            "-promscrape.httpSDCheckInterval=1s",
        ]  # for `refresh_interval`
        with victoriametrics(programs["victoriametrics"], flags, folder) as storage:
            flags = [
                f"-rule={folder}/rules.yml",
                f"-datasource.url=http://{storage.address}",
                f"-remoteWrite.url=http://{storage.address}",
                f"-notifier.url=http://{self.alertmanager.address}",
                f"-evaluationInterval={INTERVAL}s",
                f"-rule.evalDelay={DELAY}s",
            ]
            with serve("vmalert", programs["vmalert"].path, flags, folder, listen=f"-httpListenAddr={address}"):
                yield storage


@pytest.fixture
def vendor(bench, tools):
    with ExitStack() as running:
        yield OnVictoriaMetrics(bench, tools, running)


def test_a_fault_is_followed_from_the_storage_through_vmalert_to_the_pager(vendor):
    vendor.bench.replace("contract.yaml", "within: 12s", "within: 20s")  # vmalert evaluates late, by its delay
    vendor.start("prometheus", "alertmanager")
    vendor.staging["prometheus"]["flavour"] = "victoriametrics"
    vendor.write_site()
    scenario = vendor.run(XID).scenario("XID")

    assert scenario["verdict"] == "pass", scenario["message"]


def test_the_flavour_shows_the_newest_samples_and_vmalert_dates_its_alerts_back(vendor):
    vendor.rules = [{"alert": "Up", "expr": "count(up)"}]
    vendor.start()
    url = f"http://{vendor.prometheus.address}"
    flavoured, plain = (
        PrometheusApi(Tenanted(url=url, flavour=f), vendor.bench.folder) for f in ("victoriametrics", "prometheus")
    )
    [alert] = until(lambda: vendor.alertmanager.request("GET", "/api/v2/alerts").json())
    started, received = (datetime.fromisoformat(alert[key]).timestamp() for key in ("startsAt", "updatedAt"))

    assert started % INTERVAL == 0 and received - started >= DELAY
    assert [each.labels["alertgroup"] for each in flavoured.alerts()] == ["all"]
    assert [(rule.name, rule.interval) for rule in flavoured.rules()] == [("Up", INTERVAL)]
    assert flavoured.query("time()")[0].samples[0][1] - plain.query("time()")[0].samples[0][1] > 10
