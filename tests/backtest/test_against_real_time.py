"""A real Prometheus scrapes, evaluates and alerts a real Alertmanager. A backtest of its storage must agree."""

import json
import time
from datetime import datetime

import yaml
from pasts import backtest, brisk_site, edit
from werkzeug import Response

from pagedrill.binaries.programs import alertmanager, prometheus
from pagedrill.http_server import HttpServer

XID = 'DCGM_FI_DEV_XID_ERRORS{{gpu="1"}} {}\nmodel_eval_score {}\n'
# Seconds, and what the two exporters answer meanwhile. One missed scrape is shorter than its rule's `for`.
SCRIPT = [(3, 0, 0.9, True), (2, 79, 0.5, False), (4, 79, 0.5, True), (11, 0, 0.9, False), (4, 79, 0.9, False)]
SLACK = 3.5  # an evaluation interval, and the delays of a busy machine


def test_it_finds_the_pages_that_were_really_delivered_and_no_others(tools, tmp_path):
    site, delivered, now = brisk_site(tmp_path / "site"), [], [SCRIPT[0]]

    def receive(request):
        body = json.loads(request.data)
        delivered.append((body["receiver"], body["groupLabels"]["alertname"], time.time()))
        return Response("ok")

    def second_exporter(request):
        return Response("", 200 if now[0][3] else 500, mimetype="text/plain")

    with (
        HttpServer(receive).running("the receivers") as inbox,
        HttpServer(lambda request: Response(XID.format(*now[0][1:3]), mimetype="text/plain")).running("one") as one,
        HttpServer(second_exporter).running("two") as two,
    ):
        hook = [{"url": f"http://{inbox}/", "send_resolved": False}]
        receivers = [{"name": name, "webhook_configs": hook} for name in ("pager", "model-team", "triage")]
        edit(site.parent / "alertmanager.yml", lambda tree: tree.update(receivers=receivers))
        with alertmanager(tools.alertmanager, (site.parent / "alertmanager.yml").read_text()) as real:
            config = yaml.safe_load((site.parent / "prometheus.yml").read_text()) | {
                "rule_files": [str(site.parent / "rules/alerts.yml")],
                "alerting": {"alertmanagers": [{"static_configs": [{"targets": [real.address]}]}]},
                "scrape_configs": [{"job_name": "dcgm", "static_configs": [{"targets": [one, two]}]}],
            }
            with prometheus(tools.prometheus, config, [], tmp_path) as server:
                wait_for(lambda: len(server.request("GET", "/api/v1/query?query=up").json()["data"]["result"]) == 2)
                for now[0] in SCRIPT:
                    time.sleep(now[0][0])
                wait_for(lambda: len(delivered) >= 4)
                time.sleep(SLACK)
                run = backtest(site, server.address, period=["--last=1m"])

    sent = [*run.found["pages"], *run.found["other_notifications"]]
    found = sorted((each["receiver"], each["alert"], datetime.fromisoformat(each["at"]).timestamp()) for each in sent)
    assert [page["alert"] for page in run.found["pages"]] == ["GpuFatalXid", "ExporterDown", "GpuFatalXid"]
    assert [each[:2] for each in found] == [each[:2] for each in sorted(delivered)]
    assert all(abs(ours[2] - real[2]) <= SLACK for ours, real in zip(found, sorted(delivered), strict=True))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)
