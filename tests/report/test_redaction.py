"""No secret of the vendor's and no local folder reaches a run's results."""

from pathlib import Path

import pytest
from bench import ROOT, XID, XID_RULE

from pagedrill.report.redaction import Redaction
from pagedrill.vendor.credentials import secrets_in
from reports import Page, everything_written, pagedrill, words

SECRETS = {
    "pager": "0123456789abcdef0123456789abcdef",
    "smtp": "correcthorse",
    "hook": "Zx81kQpLm92HdTr55aB7",
    "link": "dashboard-pass-1",
    "query": "glsa_9f8e7d6c5b4a",
    "code": "Zm9vYmFy_x-Qw==",
    "fragment": "frag-ment-44",
    "scrape": "scrape-pass-22",
    "label": "label-held-333",
}


def test_secrets_that_the_vendor_puts_into_its_own_messages_are_hidden(bench):
    annotations = {
        "summary": "GPU {{ $labels.gpu }} on {{ $labels.node }}",
        "dashboard": f"https://viewer:{SECRETS['link']}@grafana.example/d/gpu?auth_token={SECRETS['query']}&gpu=3",
        "ack": f"https://ack.example/api/ack?code={SECRETS['code']}#access_token={SECRETS['fragment']}",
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

    assert (run.clauses["2.1"], page.desks("gpu_xid")[0]) == ("pass", ("pass", "page 1m30s"))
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
        ("https://a/api?code=Ab-c_d==&node=2", "https://a/api?code=[hidden]&node=2"),
        ("https://a/?b=1&amp;subscription-key=abc&amp;c=2", "https://a/?b=1&amp;subscription-key=[hidden]&amp;c=2"),
        (r"https://a/?b=1\u0026pwd=abc\u0026c=2", r"https://a/?b=1\u0026pwd=[hidden]\u0026c=2"),
        ("https://a/?to=https%3A%2F%2Fb%3Fcode%3Dabc%26c", "https://a/?to=https%3A%2F%2Fb%3Fcode%3D[hidden]%26c"),
        ("https://a/?to=https://b/?jwt=abc", "https://a/?to=https://b/?jwt=[hidden]"),
        ("<https://a/?x=Zx81kQpLm92HdTr55aB7|Acknowledge>", "<https://a/?x=[hidden]>"),
        ("https://a/?x=qX7-aLp_rT9vB-kEw_zYmN", "https://a/?x=[hidden]"),
        ("https://a/?x=0b7c1f4e-93aa-4d0e-8c55-1f2a3b4c5d6e", "https://a/?x=[hidden]"),
        ("https://a/#id_token=abc&state=1", "https://a/#id_token=[hidden]&state=1"),
        ("https://a/note#Zx81kQpLm92HdTr55aB7 holds it", "https://a/note#[hidden] holds it"),
        ("https://ghp_abc@git.example/a amqp://u:p@ss@b/", "https://[hidden]@git.example/a amqp://[hidden]@b/"),
        *(
            (link, link)
            for link in (
                "https://wiki.example/xid?code=79#what-to-do-about-xid-79",
                "https://g.example/d/a?var-node=gpu-node-002&var-gpu=GPU-0b7c1f4e-93aa-4d0e-8c55-1f2a3b4c5d6e",
                "http://p.example:9090/graph?g0.expr=increase%28DCGM_FI_DEV_XID_ERRORS%5B5m%5D%29&g0.tab=1",
                "https://a/alerts?name=GpuFatalXid79OnTheNodeWithTheJob#DcgmExporterDownForTooLong",
                "https://wiki.example?ask=noc@example.com",
            )
        ),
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
        "runbook_url": "https://wiki.example/ack?code=a1%2Fb2c3&key=overview",
        "http_config": {"authorization": {"type": "Bearer", "credentials": "open-sesame"}},
    }

    assert set(secrets_in(config)) == {
        *("0123456789abcdef01", "fedcba9876543210ff", "open-sesame"),
        *("p%40ssword", "p@ssword", "T0123456789abcdefgh"),
        *("a1%2Fb2c3", "a1/b2c3"),
    }


def test_a_link_in_an_error_or_a_traceback_is_printed_without_its_secret(bench):
    link = "https://ack.example/?code=" + SECRETS["code"]
    (bench.folder / "link").write_text(link)
    conftest = "def pytest_bdd_before_step():\n    raise ValueError(open('link').read())\n"
    (bench.folder / "conftest.py").write_text(conftest)
    broken = bench.run("features/gpu.feature")
    said = [broken.output, (broken.folder / "summary.json").read_text()]
    bench.replace("contract.yaml", "desk: infrastructure", f"desk: {link}")
    said += [bench.run().output, pagedrill("doctor", "--site", bench.path("site.yaml")).output]

    for text in said:
        assert "?code=[hidden]" in text and SECRETS["code"] not in text


@pytest.mark.parametrize(
    ("content", "redacted"),
    [
        ("é correcthorse password: another-1".encode("utf-16"), "é [hidden] password: [hidden]".encode()),
        (b"\xe9 correcthorse password: another-1", b"\xe9 [hidden] password: [hidden]"),
        (b"\0\xff /home/me/x correcthorse", b"\0\xff /home/me/x [hidden]"),
    ],
    ids=["UTF-16", "Latin-1", "binary"],
)
def test_an_attached_file_is_redacted_whatever_its_encoding(content, redacted):
    assert Redaction(["correcthorse"], [Path("/home/me")])(content) == redacted
