"""Whole staging drills in which the fault goes into something real."""

from rigs.base import NODE
from rigs.docker_engine import docker_engine, scrape
from rigs.gpus import Gpus
from rigs.pushgateway import pushgateway
from rigs.sshd import sshd
from rigs.vendor import KILLED, METRIC, XID

BOTH = ("prometheus", "alertmanager")
READINGS = 'DCGM_FI_DEV_SM_CLOCK{gpu="0"} 345\n'


def allow(vendor, **methods):
    vendor.staging["allow_nodes"].append(NODE)
    vendor.staging["inject"] = methods


def test_a_container_is_killed_paged_for_and_started_again(vendor, tools):
    with docker_engine() as engine:
        _, port = engine.exporter("dcgm-exporter", READINGS)
        target = {"targets": [f"127.0.0.1:{port}"], "labels": {"instance": f"{NODE}:9400"}}
        # The container's web server names no content type, which Prometheus 3 insists on.
        as_text = {"fallback_scrape_protocol": "PrometheusText0.0.4"} if tools.prometheus.version >= (3,) else {}
        vendor.jobs.append({"job_name": "dcgm", "static_configs": [target], **as_text})
        where = {"node": NODE, "exporter": "dcgm", "container": "dcgm-exporter", "docker_host": engine.host}
        allow(vendor, exporter_killed={"method": "docker", **where})
        vendor.start(*BOTH)
        during = []
        run = vendor.run(KILLED, XID, once_it_is_in=lambda: during.append(scrape(port)))

        assert [run.scenario(words)["verdict"] for words in ("killed", "XID")] == ["pass", "not_shown"], run.output
        assert (during, scrape(port), run.status) == (["refused"], "up", 1)


def test_an_injection_that_never_reaches_the_exporter_accuses_nobody(vendor, tmp_path):
    """As when dcgm-exporter has its own engine, which dcgmi cannot reach."""
    with sshd() as server:
        gpus = Gpus(server.programs)
        allow(vendor, gpu_xid={"method": "dcgmi", "node": NODE, "aliases": "127.0.0.1", "via": server.via})
        vendor.start(*BOTH)
        run = vendor.run(XID)

        assert (run.scenario("XID")["code"], run.clauses["2.1"]) == ("not_witnessed", "not_shown"), run.output
        assert [(gpu, field, value) for gpu, field, value, _ in gpus.take_injections()] == [(1, 230, 79), (1, 230, 0)]


def test_a_score_goes_through_a_real_pushgateway(vendor, tmp_path):
    (tmp_path / "gateway").mkdir()
    with pushgateway(tmp_path / "gateway") as gateway:
        targets = [{"targets": [gateway.address]}]
        vendor.jobs.append({"job_name": "pushgateway", "honor_labels": True, "static_configs": targets})
        vendor.site["exporters"]["pushgateway"] = {"job": "pushgateway"}
        allow(vendor, model_bad_eval={"method": "pushgateway", "url": f"http://{gateway.address}"}, gpu_xid="canary")
        vendor.start(*BOTH)
        run = vendor.run(METRIC)

        assert run.status == 0, run.output
        assert run.scenario("metric")["evidence"]["injection"] == ["pushgateway", "the canary"]
        assert "model_eval_score" not in gateway.request("GET", "/metrics").text
