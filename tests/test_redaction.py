"""No secret of the vendor's and no local folder reaches a run's results."""

from pathlib import Path

import pytest
from bench import ROOT, XID, XID_RULE

from pagedrill.monitoring.credentials import secrets_in
from pagedrill.report.redaction import Redaction
from reports import Page, everything_written, pagedrill, words

SECRETS = {
    "pager": "0123456789abcdef0123456789abcdef",
    "smtp": "correcthorse",
    "hook": "Zx81kQpLm92HdTr55aB7",
    "link": "dashboard-pass-1",
    "query": "glsa_9f8e7d6c5b4a",
    "scrape": "scrape-pass-22",
    "label": "label-held-333",
}


def test_secrets_that_the_vendor_puts_into_its_own_messages_are_hidden(bench):
    annotations = {
        "summary": "GPU {{ $labels.gpu }} on {{ $labels.node }}",
        "dashboard": f"https://viewer:{SECRETS['link']}@grafana.example/d/gpu?auth_token={SECRETS['query']}&gpu=3",
        "note": f"Log in with {SECRETS['scrape']}; the rules are in {bench.path('rules')}",
    }
    bench.rules({**XID_RULE, "labels": {"api_key": SECRETS["label"]}, "annotations": annotations})
    basic_auth = f"    basic_auth: {{username: prometheus, password: {SECRETS['scrape']}}}\n"
    bench.replace("prometheus.yml", "  - job_name: node-exporter\n", f"  - job_name: node-exporter\n{basic_auth}")
    details = {"ack": f"curl -d {SECRETS['pager']}", "mail": SECRETS["smtp"], "hook": SECRETS["hook"]}
    receiver = {
        "pagerduty_configs": [{"routing_key": SECRETS["pager"], "details": details}],
        "webhook_configs": [{"url": f"https://hooks.example/in/{SECRETS['hook']}"}],
    }
    bench.routing(receiver, **{"global": {"smtp_auth_password": SECRETS["smtp"]}})
    bench.replace("site.yaml", "- rules", f"- {bench.path('rules')}")
    run = bench.run("features/gpu.feature", f"--drill-contract={ROOT}/fixtures/small/site/contract.yaml", "-n", "1")
    assert pagedrill("report", run.folder).exit_code == 0  # with a generator, this adds its page
    written = everything_written(run.folder)

    assert run.scenario(XID)["time_to_page_s"] == 30
    message = words(next(Page(run.folder).scenario(XID).iter("pre")))
    assert "https://[hidden]@grafana.example/d/gpu?auth_token=[hidden]&gpu=3" in message
    for text in (*SECRETS.values(), str(bench.folder), str(ROOT), "/pagedrill-"):
        assert [name for name, content in written.items() if text in content] == [], text
    assert not [secret for secret in SECRETS.values() if secret in run.output]


def test_names_that_look_like_secrets_change_no_verdict_and_garble_no_contract(bench):
    bench.routing({"victorops_configs": [{"api_key": "k", "routing_key": "infra-team"}]}, {"group_by": ["..."]})
    for name in ("site.yaml", "contract.yaml"):
        bench.write(name, bench.path(name).read_text().replace("infrastructure", "infra-team"))
    bench.replace("contract.yaml", "covers: [exporter_killed]", "covers: [expired_token]")
    bench.set("contract.yaml", own_faults=["expired_token"], access="Token: issued-by-customer")
    run = bench.run("features/gpu.feature")
    page = Page(run.folder)

    assert (run.clauses["2.1"], page.desks("gpu_xid")[0]) == ("pass", ("pass", "page 30s"))
    assert "Token: issued-by-customer" in page.text("scope") and "[hidden]" not in page.text("clauses")


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ('it reads "open with hunter2-hun...".', 'it reads "open with [hidden]...".'),
        ('it reads "https://u:half-a-pa...".', 'it reads "https://u:[hidden]...".'),
        ("https://hooks.slack.com/services/T0/B0/x", "https://hooks.slack.com/[hidden]"),
        ("Authorization: Bearer abcdef0123456789abcdef", "Authorization: Bearer [hidden]"),
        ("secret_key:  abcdefg, --password abcdefg", "secret_key:  [hidden] --password [hidden]"),
        ("curl -u admin:pw https://a/hooks/abcdefghij0123456789", "curl -u admin:[hidden] https://a/hooks/[hidden]"),
        ("https://a/?X-Amz-Credential=abc&b=1", "https://a/?X-Amz-Credential=[hidden]&b=1"),
        (" - password = opensesame", " - password = [hidden]"),
        ("No such file: '/home/someone/drill/a.yml'", "No such file: '…/a.yml'"),
        ("in /scratch/run/x", "in …/run/x"),
        *(
            (text, text)
            for text in ("/scratch is full", "time to first token: 2.534561s", "a ticket from alertmanager")
        ),
    ],
)
def test_what_is_hidden_and_what_is_left(text, redacted):
    folders = [Path("/home/someone/drill"), Path("/scratch"), Path("/")]
    redaction = Redaction(["hunter2-hunter2", "alertmanager", "ticket", ""], folders, ["ticket"])

    assert redaction(text) == redacted


def test_which_values_of_a_config_are_secrets():
    config = {
        "routing_key": '{{ if eq .GroupLabels.team "a" }}0123456789abcdef01{{ else }}fedcba9876543210ff{{ end }}',
        "routing_key_file": "/etc/secrets/key",
        "client_url": "https://wiki.example/runbooks/Gpu0123456789abcdef",
        "api_url": "https://user:p%40ssword@chat.example/alerts-for-the-gpu-team/T0123456789abcdefgh",
        "http_config": {"authorization": {"type": "Bearer", "credentials": "open-sesame"}},
    }

    assert set(secrets_in(config)) == {
        *("0123456789abcdef01", "fedcba9876543210ff", "open-sesame"),
        *("p%40ssword", "p@ssword", "T0123456789abcdefgh"),
    }
