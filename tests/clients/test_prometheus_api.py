"""Thanos, Mimir and VictoriaMetrics in Prometheus's place, and the ages read from them. All are stand-ins."""

import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import responses
from bench import ROOT

from pagedrill.clients.alertmanager_api import AlertmanagerApi
from pagedrill.clients.prometheus_api import PrometheusApi, StoredSeries, selector
from pagedrill.engine.subject import Subject
from pagedrill.model.config.staging_settings import Tenanted
from pagedrill.model.durations import DAY
from pagedrill.model.errors import Unavailable
from pagedrill.targets.live.observe.sample_ages import measured_feed

URL = "https://metrics.example"
NOW = 1.8e9
EMPTY = {"status": "success", "data": {"result": []}}


def api(**settings):
    return PrometheusApi(Tenanted(url=URL, **settings), Path())


@responses.activate
@pytest.mark.parametrize(
    ("flavour", "prefix", "header", "option"),
    [
        ("thanos", "", "THANOS-TENANT", "partial_response=false"),
        ("mimir", "/prometheus", "X-Scope-OrgID", "query=up"),
        ("victoriametrics", "/select/42/prometheus", "", "latency_offset=1ms"),
    ],
)
def test_each_product_gets_its_tenant_and_its_token(monkeypatch, flavour, prefix, header, option):
    monkeypatch.setenv("TOKEN", "s3cret")
    responses.get(f"{URL}{prefix}/api/v1/query", json=EMPTY)
    api(flavour=flavour, tenant="42", token_env="TOKEN").query("up")
    request = responses.calls[0].request

    assert option in request.url and request.headers["Authorization"] == "Bearer s3cret"
    assert not header or request.headers[header] == "42"


@responses.activate
@pytest.mark.parametrize("reply", [{"status": "error"}, EMPTY | {"isPartial": True}, {"status": "success"}, [], None])
def test_a_partial_or_garbled_answer_is_never_an_empty_one(reply):
    responses.get(f"{URL}/api/v1/query", json=reply)

    with pytest.raises(Unavailable):
        api().query("up")


@responses.activate
def test_a_route_may_be_missing_from_the_start_but_may_not_go_missing():
    client = api()
    for reply in ({"status": 404}, {"json": {"status": "success", "data": {"alerts": []}}}, {"status": 404}):
        responses.get(f"{URL}/api/v1/alerts", **reply)

    assert client.alerts() == client.alerts() == []
    with pytest.raises(Unavailable):
        client.alerts()


@responses.activate
@pytest.mark.parametrize(("setting", "days"), [("30d or 50GiB", 30), ("50GiB", None), (None, None)])
def test_the_retention_setting_is_read_only_where_it_is_a_time(setting, days):
    responses.get(f"{URL}/api/v1/query", json=EMPTY)
    responses.get(f"{URL}/api/v1/status/runtimeinfo", json={"status": "success", "data": {"storageRetention": setting}})

    assert api().kept(7 * DAY).setting == (days and days * DAY)


@responses.activate
@pytest.mark.parametrize("route", ["rules", "alerts"])
def test_a_ruler_that_thanos_could_not_reach_is_not_one_without_rules(route):
    warned = {"status": "success", "data": {"result": []}, "warnings": ["fetching rules: connection refused"]}
    for path in (route, "query"):
        responses.get(f"{URL}/api/v1/{path}", json=warned)

    assert api(flavour="thanos").query("up") == []
    with pytest.raises(Unavailable, match="with a warning"):
        getattr(api(flavour="thanos"), route)()


@responses.activate
def test_thanos_is_asked_for_downsampled_data_only_to_prove_retention():
    responses.get(f"{URL}/api/v1/query", json=EMPTY)
    responses.get(f"{URL}/api/v1/status/runtimeinfo", status=404)
    api(flavour="thanos").query("up")
    api(flavour="thanos").kept(400 * DAY)

    assert [call.request.params.get("max_source_resolution") for call in responses.calls[:2]] == [None, "1h"]


@responses.activate
@pytest.mark.parametrize(
    ("flavour", "given", "prefix"), [("mimir", "", "/alertmanager"), ("mimir", "/am", "/am"), ("thanos", "", "")]
)
def test_mimirs_alertmanager_is_under_its_prefix(flavour, given, prefix):
    responses.get(f"{URL}{prefix}/api/v2/alerts", json=[])
    posted = responses.post(f"{URL}{prefix}/api/v2/alerts")
    client = AlertmanagerApi(Tenanted(url=URL + given, flavour=flavour), Path())
    client.post([])

    assert (client.alerts(), posted.call_count) == ([], 1)


def test_a_label_value_stays_text_in_a_query():
    assert selector("up", {"job": 'a"} or vector(1) #'}) == '{__name__="up",job="a\\"} or vector(1) #"}'


def series(since=-900, until=0, value=1, **labels):
    return StoredSeries(labels, [(NOW + ago, value) for ago in range(since, until + 1, 15)])


CLOCK, MEMORY = "DCGM_FI_DEV_SM_CLOCK", "DCGM_FI_DEV_MEM_CLOCK"
A, B = {"instance": "a"}, {"instance": "b"}
AGES = {
    "fresh": ({"up": [series(**A)], CLOCK: [series(**A)]}, False),
    "answers with nothing": ({"up": [series(**A)], CLOCK: [series(until=-300, **A)]}, True),
    "another field list": ({"up": [series(**A), series(**B)], CLOCK: [series(**A)], MEMORY: [series(**B)]}, False),
    "dead in one of two clusters": ({"up": [series(value=0, site="x", **A), series(**A)], CLOCK: [series(**A)]}, True),
    "gone": (dict.fromkeys(("up", CLOCK), (series(**A), series(until=-300, **B))), True),
    "moved": (dict.fromkeys(("up", CLOCK), (series(until=-300, **A), series(since=-285, **B))), False),
}


@pytest.mark.parametrize("case", AGES)
def test_age_is_that_of_the_stalest_target(case, monkeypatch):
    stored, is_stale = AGES[case]
    job = Subject(ROOT / "fixtures/brisk/site/site.yaml", target="lab").setup.jobs[0]
    monkeypatch.setattr(time, "time", lambda: NOW)
    server = SimpleNamespace(query=lambda expression, ago: stored.get(expression.split('"')[1], []))

    assert (measured_feed(server, job, NOW - 600, lambda *_: False, (), 0).max_age > 120) == is_stale
