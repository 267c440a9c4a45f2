"""A copy of the brisk site with other rules, a made-up past in a real Prometheus, and the command run over it."""

import json
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import yaml
from bench import ROOT
from typer.testing import CliRunner

from pagedrill.cli import app
from pagedrill.simulation.samples import Samples
from pagedrill.targets.rehearsal.rules.database import remote_write
from pagedrill.targets.rehearsal.rules.protobuf import rows_of

MONDAY = datetime(2025, 3, 3, tzinfo=UTC).timestamp()
PAGE = {"team": "infrastructure"}
_TIMES = np.arange(-3 * 3600, 24 * 3600, 30.0)


def seconds(clock):
    hours, minutes = map(int, clock.split(":"))
    return hours * 3600 + minutes * 60


def _during(spans):
    ends = [map(seconds, span.split("-")) for span in spans]
    return np.any([np.zeros(len(_TIMES)), *((start <= _TIMES) & (end > _TIMES) for start, end in ends)], axis=0)


def store(server, metric, *ones, missing=(), usual=0.0, **labels):
    """A series over Monday. It leaves its usual value in the spans `ones`, such as "05:58-06:20"."""
    values = np.where(_during(ones), 1 - usual, usual)
    samples = Samples({"__name__": metric, **labels}, _TIMES, values, ~_during(missing))
    remote_write(server, [(samples.labels, rows_of(samples, MONDAY))])


def brisk_site(folder, rules=None, routing=None):
    shutil.copytree(ROOT / "fixtures/brisk/site", folder)
    if rules:
        rules = [{"annotations": {"summary": "s"}} | rule if "alert" in rule else rule for rule in rules]
        groups = [{"name": "own", "interval": "1m", "rules": rules}]
        (folder / "rules/alerts.yml").write_text(yaml.safe_dump({"groups": groups}))
        edit(folder / "contract.yaml", lambda contract: contract.update(freshness={"max_age": "2m"}))
        edit(folder / "alertmanager.yml", lambda tree: tree["route"].update(group_wait="30s", group_interval="1m"))
    if routing:
        edit(folder / "alertmanager.yml", routing)
    return folder / "site.yaml"


def edit(file, change):
    tree = yaml.safe_load(file.read_text())
    change(tree)
    file.write_text(yaml.safe_dump(tree))


@dataclass
class Result:
    status: int
    output: str
    found: dict
    html: str

    def pages(self, alert):
        return [page["at"][11:19] for page in self.found["pages"] if page["alert"] == alert]

    def rule(self, alert):
        return next(rule for rule in self.found["rules"] if rule["alert"] == alert)


def backtest(site, address, *options, period=("--last=1d", "--until=2025-03-04T00:00Z"), env=None):
    out = site.parent / "out"
    arguments = ["backtest", f"--site={site}", f"--out={out}", "--load=100", *period, *options]
    arguments += [f"--from-prometheus=http://{address}"] if address else []
    result = CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)
    if not (out / "backtest.json").exists():
        return Result(result.exit_code, result.output, {}, "")
    found = json.loads((out / "backtest.json").read_text())
    return Result(result.exit_code, result.output, found, (out / "backtest.html").read_text())
