"""Which test shows a failure. A test of rules is kept only if the real tool does fail on it."""

import textwrap
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from pagedrill.binaries.process import run as run_to_its_end
from pagedrill.binaries.work_folder import work_folder
from pagedrill.judge.identities import identity
from pagedrill.judge.paging import READ_BY_PEOPLE
from pagedrill.model.config.contract import Contract
from pagedrill.model.config.site import HEARTBEAT
from pagedrill.model.durations import MINUTE
from pagedrill.model.faults.catalogue import MONITOR_DEAD, PLANNED_MAINTENANCE
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import SURELY_MEANT, Alert, BlindRule, History, Injection, Reader
from pagedrill.model.run.plan import FaultRun
from pagedrill.model.run.results import Check, Code, Finding, Reproducer
from pagedrill.rulebook.advice import relevance_of_blamed
from pagedrill.rulebook.rulebook import Rulebook
from pagedrill.targets.rehearsal.reproducers.route_test import config_test, route_test
from pagedrill.targets.rehearsal.reproducers.rule_test import Demand, plain_rule_files, rule_test
from pagedrill.targets.sandbox.loaded_site import LoadedSite

_OF_A_ROUTE = (Cause.ROUTED_ELSEWHERE, Cause.REACHES_NOBODY, Cause.UNWANTED_ROUTE)
_NOT_IN_TIME = (
    *(Cause.NO_READER, Cause.SELECTOR_MISSES, Cause.EXPRESSION_FALSE),
    *(Cause.SERIES_BORN_AT_FAULT, Cause.FOR_NOT_REACHED, Cause.LABELS_CHANGE, Cause.SLOW_RULE),
    *(Cause.EVALUATION_FAILS, Cause.DUPLICATE_LABELS, Cause.AMBIGUOUS_JOIN, Cause.INVALID_LABEL_NAME),
)
_FOR_NOTHING = (Cause.FIRES_WHEN_HEALTHY, Cause.FIRES_WITHIN_THRESHOLD, Cause.UNWANTED_ROUTE)
_CONFIG_CHECKS = {
    Cause.PROMETHEUS_NOT_STARTED: ("promtool check config --syntax-only", "prometheus.yml"),
    Cause.RECEIVER_NOT_LOADED: ("amtool check-config", "alertmanager.yml"),
}
_MOST_METRICS = 4


class Reproducers:
    """For the failures of one site."""

    def __init__(self, loaded: LoadedSite, scratch: Path | None) -> None:
        self._loaded, self._scratch = loaded, scratch

    @cached_property
    def rule_files(self) -> dict[str, str]:
        return plain_rule_files(self._loaded)

    def of(self, check: Check, history: History, run: FaultRun | None, rulebook: Rulebook) -> Reproducer | None:
        if self._loaded.grafana:  # neither tool reads its files
            return None
        finding, blamed = check.finding, [(rule.name, rule.source) for rule in check.finding.rules[:1]]
        own = [alert for alert in history.alerts if (alert.name, alert.source) in blamed]
        alert = max(own, key=lambda each: bool(each.causes), default=None)
        injection = next((each for each in history.injections if each.fault == check.fault), None)
        if finding.cause in _CONFIG_CHECKS and not self._is_wrapped(finding.cause):
            tool, file = _CONFIG_CHECKS[finding.cause]
            return _script(check, config_test(tool), file)
        # An alert that is labelled for the desk and goes there is its rule's fault, and not the route's.
        customers = self._loaded.site.customer_alerts.labels.items()
        is_the_customers = bool(alert and (alert.rule_number is None or customers & alert.labels.items()))
        is_the_rules = finding.cause == Cause.UNWANTED_ROUTE and check.obligation and not is_the_customers
        if finding.cause in _OF_A_ROUTE and alert and not is_the_rules:
            if finding.place != alert.source or not alert.missing_labels:
                return self._of_a_route(check, alert, rulebook.contract)
            demand = _of_its_labels(check, alert, rulebook.contract)
        else:
            demand = self._demand(check, history, injection, alert) if injection else None
        if run and injection and demand:
            return self._of_a_rule(check, run, injection, demand, rulebook)
        return None

    def _is_wrapped(self, cause: Cause | None) -> bool:
        """Then it may be the Operator that refuses it, which neither tool knows."""
        routing, sources = self._loaded.routing, self._loaded.prometheus.sources
        if cause == Cause.PROMETHEUS_NOT_STARTED:
            return any(source.resource for source in sources)
        return bool(routing and (routing[0].source.confined or routing[0].source.server))

    def _of_a_route(self, check: Check, alert: Alert, contract: Contract) -> Reproducer | None:
        if not self._loaded.routing or alert.relabelled:
            return None
        routing, desks = self._loaded.routing
        if check.finding.cause == Cause.UNWANTED_ROUTE:
            return _script(
                check, route_test(alert.labels, [check.finding.receiver], is_wanted=False), "alertmanager.yml"
            )
        desk, channels = _owed(check, contract)
        wanted = [
            name
            for name in routing.receivers
            if any(each.desk == desk and each.channel in channels for each in desks.intended(name))
        ]
        taken = {loss.receiver for loss in alert.losses}
        if not wanted or taken.intersection(wanted):  # it gets to the receiver, which sends nothing
            return None
        return _script(check, route_test(alert.labels, wanted, is_wanted=True), "alertmanager.yml")

    def _demand(self, check: Check, history: History, injection: Injection, alert: Alert | None) -> Demand | None:
        finding, owed, onset = check.finding, check.obligation, injection.onset
        name = finding.rules[0].name if finding.rules else ""
        if finding.cause in _NOT_IN_TIME and owed and owed.period:
            routes = self._loaded.routing[0].routes[:1] if self._loaded.routing else []
            due = onset + owed.period - sum(route.group_wait for route in routes)
            if alert and finding.margin:
                due = min(due, alert.fired_at + finding.margin - sum(check.trial.lags))
            others = {each.name for each in history.alerts if each.fired_at <= due} - {name}
            is_meant = relevance_of_blamed(finding, injection) >= SURELY_MEANT and not _has_a_rival(finding, injection)
            return Demand(True, onset - MINUTE, max(due, onset + MINUTE), name if is_meant else "", others)
        # In planned work a rule may rightly fire, and be held back by an inhibition or a silence.
        if not alert or (check.fault == PLANNED_MAINTENANCE and finding.cause == Cause.UNWANTED_ROUTE):
            return None
        if finding.cause in _FOR_NOTHING:
            at = max(alert.fired_at, 0) if alert.fired_at >= 0 or not injection.signals else -MINUTE
            return Demand(False, at - MINUTE, at + MINUTE, name)
        if finding.cause == Cause.RESOLVED_TOO_EARLY and alert.resolved_at is not None:
            return Demand(True, alert.resolved_at + MINUTE, alert.resolved_at + MINUTE, name)
        if finding.cause == Cause.STILL_FIRING and injection.repaired_at is not None:
            again = [each.onset - MINUTE for each in history.injections if each.onset > injection.repaired_at]
            at = min(again, default=history.observed_until)
            return Demand(False, at, at, name)
        if finding.cause == Cause.NAME_MISSING and (thing := identity(injection, finding.lacks)):
            labels = (pair for signal in injection.signals[:1] for pair in signal.labels.items())
            naming = [(label, value) for label, value in labels if thing.is_in(f"{label}: {value}")]
            naming.sort(key=lambda pair: pair[0] != finding.lacks)
            return Demand(True, alert.fired_at, alert.fired_at + MINUTE, name, labels=naming[:1]) if naming else None
        return None

    def _of_a_rule(
        self, check: Check, run: FaultRun, injection: Injection, demand: Demand, rulebook: Rulebook
    ) -> Reproducer | None:
        loaded, sources = self._loaded, [rule.source for rule in check.finding.rules[:1]]
        rule = next((each for each in loaded.rules.alerts if str(each.place) in sources), None)
        recipes = rulebook.rules_for(check.fault, injection)
        if not (rule or recipes):  # no rule is known that would pass it
            return None
        metrics = ["up", *(metric for each in recipes[:2] for metric in each.metrics)]
        metrics += list(dict.fromkeys(signal.metric for signal in injection.signals))[:_MOST_METRICS]
        if not (text := rule_test(loaded, run, demand, rule, metrics)):
            return None
        is_vmalerts = "metricsql_expr_test" in text
        command = "vmalert-tool unittest --disableAlertgroupLabel --files" if is_vmalerts else "promtool test rules"
        made = Reproducer(_heading(check) + text, "yml", command)
        return made if self._fails(made, is_vmalerts) else None

    def _fails(self, made: Reproducer, is_vmalerts: bool) -> bool:
        """promtool has a clock and timers of its own, on which a failure may not show."""
        loaded = self._loaded
        tool = (
            loaded.victoriametrics["vmalert"].path.with_name("vmalert-tool")
            if is_vmalerts
            else loaded.tools.promtool.path
        )
        if not tool.exists():
            return False
        with work_folder("reproducer", self._scratch) as folder:
            for name, text in {**self.rule_files, "test.yml": made.text}.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            status, output = run_to_its_end([tool, *made.command.split()[1:], "test.yml"], folder)
        return status != 0 and any(sign in output for sign in ("exp: ", "err: ")) and "parse error" not in output


def _owed(check: Check, contract: Contract) -> tuple[str, Collection[str]]:
    """The desk that is to be told, and by any of which channels. There are none if the check does not say."""
    if check.finding.code == Code.NOT_ESCALATED:
        return next(((each.escalates_to, ["page"]) for each in contract.clauses if each.id == check.clause), ("", ()))
    if not (owed := check.obligation):
        return "", ()
    channels = READ_BY_PEOPLE if owed.kind == "handed" else [owed.channel]
    return owed.desk, [HEARTBEAT] if check.fault == MONITOR_DEAD else channels


def _of_its_labels(check: Check, alert: Alert, contract: Contract) -> Demand | None:
    if not (missing := alert.lacks_to_reach(*_owed(check, contract))):
        return None
    return Demand(True, alert.fired_at, alert.fired_at + MINUTE, alert.name, labels=[*missing.labels.items()])


def _has_a_rival(finding: Finding, injection: Injection) -> bool:
    """Whether another rule than the blamed one is plainly meant for the fault, and so may be the one to mend."""
    blamed = [rule.source for rule in finding.rules[:1]]
    rules: list[Reader | BlindRule] = [*injection.readers, *injection.blind_rules]
    return any(each.relevance >= SURELY_MEANT and each.source not in blamed for each in rules)


def _script(check: Check, body: str, config: str) -> Reproducer:
    return Reproducer(f"#!/bin/sh\n{_heading(check)}{body}", "sh", "sh", config)


def _heading(check: Check) -> str:
    said = f"Clause {check.clause}: {check.term}. {check.finding.message} {check.finding.remedy}"
    return "".join(f"# {line}\n" for line in textwrap.wrap(" ".join(said.split()), 110))
