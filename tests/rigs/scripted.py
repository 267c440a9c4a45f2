"""The staging engine on a virtual clock, against a cluster whose alerts and pages follow a script.

It reaches the awkward moments that a real stack would take hours to. The servers, the witness and the ages are
stand-ins.
"""

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import yaml
from bench import ROOT

from pagedrill.canary.control_protocol import ExporterStatus, Status, layout_of
from pagedrill.canary.exposition import instance_name
from pagedrill.clients.alertmanager_api import HeldAlert
from pagedrill.clients.prometheus_api import ActiveAlert, LoadedRule, StoredSeries
from pagedrill.engine.drill import Drill
from pagedrill.engine.features.gherkin import Scenario
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session
from pagedrill.injection.method import PreparedFault, Undo
from pagedrill.injection.own_commands import CommandMethod
from pagedrill.injection.pushgateway import PushgatewayMethod
from pagedrill.model.run.history import Audience, Feed
from pagedrill.model.run.notices import Mention, Notice
from pagedrill.model.run.plan import Step
from pagedrill.targets.live.history import builder
from pagedrill.targets.live.observe import witness
from pagedrill.targets.live.observe.stack import SourceInbox, Stack
from pagedrill.targets.live.rotation.turns import DAY_VARIABLE, FIRST_NIGHT

PAGE, CHAT = Audience("infrastructure", "page"), Audience("model", "chat")
REAL = "gpu-7"
_STEP = 10


@dataclass
class Incident:
    """Times run from injection number `after`. It ends with the undo, unless it is `lasting`."""

    labels: dict
    rule: str = ""
    pending: float = 20
    fires: float = 20
    tells: dict = field(default_factory=lambda: {PAGE: 50})
    text: str = ""  # all that the pager shows, if it shows no labels
    after: int = 0
    lasting: bool = False
    closed: float | None = None
    routes: int = 1
    inhibited_by: str = ""
    interval: float = 0  # of its rule's group
    listed: float | None = None  # when the page shows in its source, if not at once
    notice: dict = field(default_factory=dict)  # what else the source says of it

    @property
    def name(self):
        return self.labels["alertname"]


CONTROL = Incident({"alertname": "Xid", "Hostname": "canary-1", "gpu": "3"}, "DCGM_FI_DEV_XID_ERRORS > 0", after=1)


def commanded(fault, **keys):
    """The settings that have a fault injected on the real node."""
    return {"inject": {fault: {"method": "command", "node": REAL, "inject": "a", "undo": "b", **keys}, "*": "canary"}}


class Cluster:
    def __init__(self, folder, monkeypatch, incidents, has_api=True, night=0, **staging):
        monkeypatch.setenv(DAY_VARIABLE, str(FIRST_NIGHT + timedelta(night)))
        self.incidents, self.closed, self.injected, self.undone, self.now = incidents, [], [], math.inf, 1.8e9
        self._on_canary = 0
        for clock in ("time", "monotonic"):
            monkeypatch.setattr(time, clock, lambda: self.now)
        monkeypatch.setattr(time, "sleep", lambda seconds: setattr(self, "now", self.now + max(seconds, _STEP)))
        monkeypatch.setattr(witness.Witness, "look", _sees_everything)
        monkeypatch.setattr(witness.Witness, "look_before", lambda *_: None)
        monkeypatch.setattr(builder, "measured_feed", lambda *_: Feed("dcgm", 10, ""))
        self._armed = PreparedFault(Undo("command", "", {}), lambda: self.injected.append(self.now))
        for method in (CommandMethod, PushgatewayMethod):
            monkeypatch.setattr(method, "arm", lambda *_: self._armed)
        options = Options(_site(folder, staging), target="staging", scratch=folder)
        self._session = Session(options, Vocabulary(), ExitStack(), lambda _: None)
        self.subject = self._session.subject
        self.journal = SimpleNamespace(record=lambda undo: "entry", complete=self._undo, recover=list, pending=list)
        self.subject.target.journal = self.journal
        self.subject.target._opened = Stack(
            inboxes=[self._inbox(audience) for audience in (PAGE, CHAT)],
            journal=self.journal,
            prometheus=self._prometheus() if has_api else None,
            alertmanager=SimpleNamespace(alerts=self._held) if has_api else None,
            canary=self._canary(),
            receivers={},
            poll=5,
            settle=900,
            alert_names=staging.get("alert_names", {}),
            closes_incidents=True,
        )

    @property
    def stack(self):
        return self.subject.target._opened

    def with_stack(self, **changes):
        self.subject.target._opened = replace(self.stack, **changes)
        return self

    def armed_as(self, **changes):
        """What the method says of its fault."""
        self._armed = replace(self._armed, **changes)
        return self

    def stores(self, real):
        """Give the real node these DCGM metrics, each with its scrape interval."""
        others = self.stack.prometheus.query

        def series(labels, interval):
            return StoredSeries({"job": "dcgm", **labels}, [(self.now - ago * interval, 1) for ago in (2, 1, 0)])

        def of_the_node(selector):
            metric = selector.split('"')[1]
            return [series({"instance": REAL, "Hostname": REAL}, real[metric])] if metric in real else []

        canary = {"instance": "canary-2:9400", "rack": "canary-rack-01"}
        self.stack.prometheus.since = lambda selector, _: [series(canary, 15), *of_the_node(selector)]
        self.stack.prometheus.query = lambda selector: others() if '"up"' in selector else of_the_node(selector)

    def drill(self, when, then):
        """The first finding of one Then step."""
        self.undone = math.inf
        steps = [Step("when", "When", when), Step("then", "Then", then)]
        drill = Drill(self._session, Scenario(Path("own.feature"), "", "", {}, frozenset(), steps))
        drill.prepare()
        drill.run()
        if drill.bug:
            raise drill.bug
        result = drill.result()
        self.history = result.history
        return result.checks[0].finding if result.checks else result.finding

    def _undo(self, entry):
        self.undone, self._on_canary = self.now, 0

    def _time_of(self, incident, offset):
        if offset < 0:
            return 1.8e9 + offset
        return self.injected[incident.after] + offset if incident.after < len(self.injected) else math.inf

    def _active(self, phase):
        begun = [each for each in self.incidents if self._time_of(each, getattr(each, phase)) <= self.now]
        return [each for each in begun if each.lasting or self.now <= self.undone]

    def _held(self):
        return [
            HeldAlert(each.name, each.labels, {}, ["r"] * each.routes, [], list(filter(None, [each.inhibited_by])), [])
            for each in self._active("fires")
        ]

    def _prometheus(self):
        jobs = self.subject.setup.jobs
        targets = [job.job_scrapes.labels(instance) for job in jobs for instance in job.instances]
        up = [StoredSeries(labels, [(0, 1)]) for labels in (*targets, {"instance": f"{REAL}:9400"})]
        rules = {each.name: each for each in self.incidents if each.rule}.values()
        loaded = [
            LoadedRule(r.name, True, r.rule, r.fires - r.pending, {}, "all.yml", "", True, {}, r.interval)
            for r in rules
        ]

        def alerts():
            firing = self._active("fires")
            return [ActiveAlert(each.labels, {}, each in firing) for each in self._active("pending") if each.rule]

        return SimpleNamespace(rules=lambda: loaded, alerts=alerts, query=lambda *_: up, since=lambda *_: [])

    def _canary(self):
        jobs = self.subject.setup.jobs
        names = [instance_name(instance) for job in jobs for instance in job.instances]
        exporters = {
            name: ExporterStatus(address=f"drill.example:{port}", port=port, pid=None, unscraped_for=1)
            for port, name in enumerate(names, start=9761)
        }

        def show(*_):
            self.injected.append(self.now)
            self._on_canary += 1

        def status():
            faults = dict.fromkeys(map(str, range(self._on_canary)), 1)
            return Status(layout=layout_of(jobs), age=self.now, faults=faults, exporters=exporters)

        return SimpleNamespace(endpoint=self.subject.site.canary, folder=Path(), show=show, status=status)

    def _inbox(self, audience):
        def notices(since):
            for each in (each for each in self.incidents if audience in each.tells):
                at = self._time_of(each, each.tells[audience])
                closed = math.inf if each.closed is None else self._time_of(each, each.closed)
                listed = self._time_of(each, each.listed) if each.listed and audience == PAGE else at
                if listed <= self.now and (each.lasting or at <= self.undone):
                    mention = Mention({} if each.text else each.labels, {}, closed if closed <= self.now else None)
                    notice = Notice(each.name, at, at, each.text or str(each.labels), [mention], stays_open=True)
                    yield replace(notice, **each.notice)

        source = SimpleNamespace(notices=notices, close=lambda notice: self.closed.append(notice.id))
        return SourceInbox(audience.desk, "pagerduty", source, (audience,), 5)


def _sees_everything(self, api, injected_at):
    for probe in self.probes:
        probe.seen = probe.exists = True


def _site(folder, staging):
    exporters = {
        "dcgm": {"job": "dcgm", "version": "4.8.2", "labels": {"rack": "{rack}"}},
        "node": {"job": "node"},
        "pushgateway": {},
    }
    sources = {"unused": {"kind": "webhook", "desk": "infrastructure", "token_env": "UNUSED"}}
    site = {"format": 1, "contract": str(ROOT / "fixtures/reference/contract.yaml"), "exporters": exporters}
    site["fleet"] = {"gpus_per_node": 4}
    site["staging"] = {"allow_nodes": ["canary-1", "canary-2", REAL], "sources": sources, **staging}
    (folder / "site.yaml").write_text(yaml.safe_dump(site, sort_keys=False))
    return folder / "site.yaml"
