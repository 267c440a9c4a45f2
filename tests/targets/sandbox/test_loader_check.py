"""Alertmanager's own loader judges all of its config, and a key that is not rehearsed is a doubt."""

import re
from dataclasses import replace

import pytest
import yaml
from bench import EVAL_ALERT, XID

from pagedrill.binaries.process import ExitedAtStart
from pagedrill.binaries.programs import alertmanager
from pagedrill.targets.sandbox import loader_check
from pagedrill.vendor.routing.routing_keys import KNOWN

KEY = "routing_key_file: /etc/alertmanager/secrets/pagerduty-routing-key"
HOOK = "url: https://heartbeat.example/training-cluster"
SLACK = "api_url_file: /etc/alertmanager/secrets/slack-url"
HOST = "smarthost: mail.example:587"
MORE = "\n        "
SECRET = "s3cr3t0123456789"


def stating(tools, *version):
    return replace(tools, alertmanager=replace(tools.alertmanager, vendors=version))


def edited(bench, tools, old, new):
    line = bench.replace("alertmanager.yml", old, new)
    return line, bench.loaded(tools)


@pytest.mark.parametrize(
    ("old", "new", "below", "said"),
    [
        (KEY, "class: gpu", 0, "missing service or routing key"),
        (KEY, f"routing_key: {SECRET}{MORE}{KEY}", 0, "at most one of routing_key"),
        (SLACK, "username: am", 0, "Slack API URL"),
        (SLACK, f"api_url: hooks.slack.com/services/{SECRET}", 0, "unsupported scheme"),
        (HOOK, f"url: htps://heartbeat.example/{SECRET}", 0, "unsupported scheme"),
        (HOOK, f"url: https://heartbeat.example:port/{SECRET}", 0, "invalid port"),
        (HOST, "smarthost: mail.example", 0, "missing port"),
        ("from: alertmanager@monitoring.example", "hello: am", -1, "SMTP from"),
        (HOST, f"{HOST}{MORE}require_tls: {SECRET}", 1, "cannot unmarshal"),
        (HOOK, f"{HOOK}{MORE}http_config: {{bearer_tokn: {SECRET}}}", 1, "field bearer_tokn not found"),
        (HOOK, f"{HOOK}{MORE}http_config: {{bearer_token:{SECRET}}}", 1, "field bearer_token:… not found"),
        (HOOK, f"{HOOK}{MORE}http_config: {{bearer_token: a, basic_auth: {{username: b}}}}", 1, "at most one of"),
        (HOOK, f"{HOOK}{MORE}http_config: {{tls_config: {{cert_file: /a.pem}}}}", 1, "key"),
        (f"webhook_configs:\n      - {HOOK}", f"telegram_configs:\n      - bot_token: {SECRET}", 1, "chat_id"),
        ("route:\n", "global:\n  resolve_timeout: 5 min\nroute:\n", 1, "duration"),
        ("route:\n", "global:\n  smtp_smarthots: a:25\nroute:\n", 1, "smtp_smarthots"),
    ],
)
def test_a_config_that_would_not_load_is_stopped_at_its_line(bench, tools, old, new, below, said):
    line, loaded = edited(bench, tools, old, new)
    refusal = loaded.routing[0].refusal

    assert (str(refusal.place), said in refusal.cause) == (f"alertmanager.yml:{line + below}", True), refusal
    assert any(refusal.cause in doubt for doubt in loaded.doubts)
    assert SECRET[:6] not in str(loaded.doubts)


def test_such_a_run_is_rejected_though_the_broken_receiver_is_not_the_pager(bench):
    line = bench.replace("alertmanager.yml", SLACK, "username: am")
    run = bench.run("features/", "-k", "fatal or customer")

    assert run.summary["verdict"] == "rejected"
    for scenario in map(run.scenario, (XID, EVAL_ALERT)):
        assert (scenario["verdict"], scenario["code"]) == ("fail", "delivery_failed")
        assert f"would not start on its config (alertmanager.yml:{line})" in scenario["message"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (HOOK, "url: <secret>"),
        (HOOK, "url: https://${WATCHER}/ping"),
        (HOOK, "url: WATCHER_URL"),
        (HOOK, "url_file: /run/secrets/watcher"),
        (HOOK, f"{HOOK}{MORE}http_config: {{tls_config: {{ca_file: /no/such.pem}}, proxy_url: 'http://[::1]:3128'}}"),
        (HOST, f"smarthost: $SMTP{MORE}auth_password: ''"),
        (KEY, f"routing_key: '{{{{ vault_key }}}}'{MORE}url: https://events.eu.pagerduty.com/v2/enqueue"),
        (f"webhook_configs:\n      - {HOOK}", "telegram_configs:\n      - bot_token: '***'\n        chat_id: <id>"),
        (f"webhook_configs:\n      - {HOOK}", "telegram_configs:\n      - bot_token: a\n        chat_id: -100123"),
    ],
)
def test_what_a_vendor_withholds_is_stood_in_for(bench, tools, old, new):
    _, loaded = edited(bench, tools, old, new)

    assert (loaded.routing[0].refusal, loaded.doubts) == (None, [])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (KEY, "routing_key: ''", "may be how a value was withheld"),
        (HOOK, "url:", "may be how a value was withheld"),
        (HOOK, f"{HOOK}{MORE}http_config: <redacted>", "may be how a value was withheld"),
        (KEY, f"{KEY}{MORE}url: https://events.pagerduty.com/v2/enque", "not known to take alerts"),
        (KEY, f"{KEY}{MORE}url: https://relay.example/v2/enqueue", "under `relay`"),
        ("route:\n", "global: {pagerduty_url: 'http://localhost:9/'}\nroute:\n", "under `relay`"),
        (HOOK, f"{HOOK}{MORE}timeout: 5ms", "may cut off every request"),
        (HOOK, f"{HOOK}{MORE}http_config: {{tls_config: {{max_version: TLS10}}}}", "most services refuse"),
        ("receivers:\n", "templates: [/etc/alertmanager/*.tmpl]\nreceivers:\n", "*.tmpl were not supplied"),
    ],
)
def test_what_the_files_do_not_settle_is_a_doubt(bench, tools, old, new, said):
    _, loaded = edited(bench, tools, old, new)
    [doubt] = loaded.doubts

    assert (loaded.routing[0].refusal, said in doubt) == (None, True), doubt
    assert re.match(r"At alertmanager\.yml:\d+, ", doubt)


def test_a_relay_that_the_site_names_is_no_doubt(bench, tools):
    bench.replace("site.yaml", "infrastructure, as: page}", "infrastructure, as: page, relay: Relay.example}")

    assert edited(bench, tools, KEY, f"{KEY}{MORE}url: https://relay.example/v2/enqueue")[1].doubts == []


def test_only_the_vendors_own_version_accuses(bench, tools):
    bench.replace("alertmanager.yml", KEY, "class: gpu")
    other = bench.loaded(stating(tools, 0, 27))

    assert other.routing[0].refusal is None
    assert "no finding against the vendor" in other.doubts[0]
    assert bench.loaded(stating(tools, *tools.alertmanager.version)).routing[0].refusal


def test_a_key_that_is_newer_than_any_list_is_a_doubt(bench, tools):
    _, loaded = edited(bench, stating(tools, 0, 99), HOOK, f"{HOOK}{MORE}http_config: {{quic: true}}")

    assert loaded.routing[0].refusal is None
    assert ["`quic` (alertmanager.yml:" in doubt for doubt in loaded.doubts] == [True]


def test_the_loader_gets_no_secret_and_no_outside_address_and_never_listens(bench, tools, monkeypatch):
    real, configs = loader_check.alertmanager, []
    monkeypatch.setattr(loader_check, "alertmanager", lambda p, text, *a: configs.append(text) or real(p, text, *a))
    oauth2 = {"client_id": "a", "client_secret": SECRET, "token_url": "https://login.example/token"}
    hook = {"url": f"https://me:{SECRET}@hooks.example/{SECRET}", "http_config": {"oauth2": oauth2}}
    bench.routing({"webhook_configs": [hook], "pagerduty_configs": [{"routing_key": SECRET}]})

    assert bench.loaded(tools).doubts == []
    [config] = configs
    assert not re.search(rf"{SECRET}|(login|hooks)\.example|mail\.example:25", config)
    assert yaml.safe_load(config)["templates"] == ["pagedrill-full-stop"]


@pytest.mark.parametrize("section", [section for section in KNOWN if section])
def test_this_version_has_every_listed_key_that_is_not_listed_as_newer(tools, section):
    inner = {key: None for key, since in KNOWN[section].items() if since <= tools.alertmanager.version}
    path = {
        **dict.fromkeys(("http_config", "smtp_tls_config"), ("global",)),
        **dict.fromkeys(("basic_auth", "authorization", "oauth2", "tls_config"), ("global", "http_config")),
        "sigv4": ("receivers", "sns_configs"),
    }.get(section, ("receivers",) if section.endswith("_configs") else ())
    config, steps = inner | {"misspelt": None}, [*path, section]
    for step in reversed(steps):
        config = {step: [config] if step.endswith("s") else config}
    is_too_new = KNOWN[path[-1] if path else ""][section] > tools.alertmanager.version

    with pytest.raises(ExitedAtStart) as ended:
        alertmanager(tools.alertmanager, yaml.safe_dump(config)).__enter__()
    assert set(re.findall(r"field (\w+) not found", ended.value.log)) == {section if is_too_new else "misspelt"}


def test_mail_from_what_is_no_address_is_never_sent(bench):
    line = bench.replace("alertmanager.yml", "from: alertmanager@monitoring.example", "from: alertmanager")
    scenario = bench.scenario(XID)

    assert scenario["code"] == "delivery_failed"
    assert f"its sender (alertmanager.yml:{line}) is no mail address" in scenario["message"]


def test_a_template_file_that_the_config_does_not_name_is_not_loaded(bench):
    bench.write("ours.tmpl", '{{ define "ours" }}{{ .CommonLabels }}{{ end }}')
    bench.routing({"pagerduty_configs": [{"routing_key": "k", "description": '{{ template "ours" . }}'}]})
    bench.replace("site.yaml", "monitoring:\n", "monitoring:\n  templates: [ours.tmpl]\n")

    assert bench.scenario(XID)["code"] == "delivery_failed"
