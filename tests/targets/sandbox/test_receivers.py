"""Receivers keep their own templates, and can reach nothing but the capture."""

import json
import os
import socket

import pytest
from bench import XID, XID_RULE

from pagedrill.model.errors import InputError, Unreproducible
from pagedrill.vendor.routing.routing_keys import TYPES

TEMPLATE = "custom {{ .CommonLabels.node }} gpu {{ .CommonLabels.gpu }}"
SECRET = "s3cr3t-0123456789"


@pytest.fixture(autouse=True)
def one_rule(bench):
    bench.rules(XID_RULE)


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        ("pagerduty", {"routing_key": SECRET, "description": TEMPLATE}),
        ("pagerduty", {"service_key": SECRET, "description": TEMPLATE, "severity": "not sent by v1"}),
        ("opsgenie", {"api_key": SECRET, "message": TEMPLATE, "update_alerts": True}),
        ("slack", {"api_url": f"https://hooks.example/{SECRET}", "text": TEMPLATE}),
        ("email", {"to": "ops@customer.example", "auth_password": SECRET, "html": f"<b>{TEMPLATE}</b>"}),
    ],
)
def test_a_native_receiver_delivers_its_own_template_and_no_secret(bench, kind, entry):
    bench.routing({f"{kind}_configs": [entry]})
    history = bench.history("report_xid")

    [delivery] = history.deliveries
    assert (delivery.integration, delivery.at) == (kind, 30)
    assert "custom gpu-node-002 gpu 3" in delivery.text
    assert bool(delivery.stand_in) == ("service_key" in entry)
    assert SECRET not in repr(history)


def test_every_type_is_delivered_and_none_reaches_its_own_address_or_secret_file(bench):
    """The addresses are a listener of our own, and the secret is a pipe, which would block any reader."""
    secret = bench.folder / "secret"
    os.mkfifo(secret)
    with socket.create_server(("127.0.0.1", 0)) as outside:
        host = f"127.0.0.1:{outside.getsockname()[1]}"
        url = f"http://{host}/"
        oauth2 = {"client_id": "a", "token_url": url, "client_secret_file": str(secret)}
        http, hook = {"proxy_url": url, "oauth2": oauth2}, {"webhook_url": url}
        entries = dict.fromkeys(("discord", "mattermost", "msteams", "msteamsv2"), hook) | {
            "webhook": {"url_file": str(secret)},
            "pagerduty": {"url": url, "routing_key_file": str(secret)},
            "opsgenie": {"api_url": url, "api_key_file": str(secret)},
            "slack": {"api_url": url, "app_url": url},
            "incidentio": {"url": url, "alert_source_token_file": str(secret)},
            "jira": {"api_url": url, "project": "OPS", "issue_type": "Bug"},
            "pushover": {"user_key_file": str(secret), "token_file": str(secret), "title": "{{ .Status }}"},
            "rocketchat": {"api_url": url, "token_file": str(secret), "token_id_file": str(secret)},
            "sns": {"api_url": url, "topic_arn": "arn"},
            "telegram": {"api_url": url, "bot_token_file": str(secret), "chat_id": 1},
            "victorops": {"api_url": url, "api_key_file": str(secret), "routing_key": "ops"},
            "wechat": {"api_url": url, "api_secret": SECRET, "corp_id": "a"},
        }
        entries = {kind: {**entry, "http_config": http} for kind, entry in entries.items()} | {
            "email": {"to": "a@b.example", "from": "b@b.example", "smarthost": host, "auth_password_file": str(secret)},
            "webex": {"api_url": url, "room_id": "a", "http_config": {"authorization": {"credentials": SECRET}}},
        }
        bench.routing(
            {f"{kind}_configs": [entry] for kind, entry in entries.items()},
            tracing={"endpoint": host},
            event_recorder={"webhook_outputs": [{"url": url}]},
            templates=[str(secret), "../secret"],
            **{"global": {"http_config": http, "slack_api_url_file": str(secret), "smtp_smarthost": host}},
        )
        run = bench.run("features/gpu.feature", HTTP_PROXY=url, http_proxy=url, NO_PROXY="", no_proxy="")

        outside.setblocking(False)
        with pytest.raises(BlockingIOError):
            outside.accept()
    history = json.loads((run.folder / run.scenario(XID)["evidence"]["history"]).read_text())
    assert sorted(delivery["integration"] for delivery in history["deliveries"]) == sorted(TYPES)
    assert "a webhook stood in for pushover" in run.output


def test_an_unknown_receiver_type_is_refused(bench):
    bench.routing({"carrier_pigeon_configs": [{"loft": "north"}]})

    with pytest.raises(InputError, match=r"alertmanager.yml:7: 'carrier_pigeon_configs' is not a receiver type"):
        bench.subject()


def test_a_stand_in_cannot_vouch_for_text_that_it_did_not_render(bench):
    bench.routing({"msteams_configs": [{"webhook_url": "https://teams.example", "text": "Something happened"}]})

    assert bench.scenario(XID)["code"] == "unsupported"


def test_a_template_that_leaves_out_the_node_is_unnamed(bench):
    bench.routing({"slack_configs": [{"title": "Something happened", "text": "Look at 3 things"}]})
    scenario = bench.scenario(XID)

    assert scenario["code"] == "unnamed"
    assert "template of 'only'" in scenario["remedy"]


def test_template_files_are_found_beside_the_config_and_missed_without_blame(bench):
    entry = {"text": '{{ template "ours" . }}'}
    bench.routing({"slack_configs": [entry]}, templates=["/etc/alertmanager/templates/*.tmpl"])
    with pytest.raises(Unreproducible, match=r"\*\.tmpl, which was not supplied"):
        bench.history("report_xid")

    bench.write("templates/ours.tmpl", '{{ define "ours" }}from a file{{ end }}')
    assert "from a file" in bench.history("report_xid").deliveries[0].text


def test_a_receiver_that_picks_its_desk_by_template_is_mapped_for_each_destination(bench):
    key = '{{ if eq .CommonLabels.team "model" }}model-key{{ else }}' + SECRET + "{{ end }}"
    bench.routing({"pagerduty_configs": [{"routing_key": key}]})
    with pytest.raises(InputError, match="picks its destination by template"):
        bench.subject()

    model = {"destination": "model-key", "desk": "model"}
    bench.set("site.yaml", receivers={"only": [model]})
    with pytest.raises(Unreproducible, match=r"delivered to 'key:\w{8}', which the site maps to no desk"):
        bench.history("report_xid")

    bench.set("site.yaml", receivers={"only": [model, {"destination": "*", "desk": "infrastructure"}]})
    histories = [bench.history(name) for name in ("report_xid", "raise_bad_eval_alert")]
    assert [history.deliveries[0].audiences[0].desk for history in histories] == ["infrastructure", "model"]
    assert SECRET not in repr(histories)
