"""Grafana-managed rules: a new one in its provisioning format, and changes to the settings of one that is there."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from pagedrill.mend.change import Change, Failure
from pagedrill.mend.desks import Way, receivers, ways_of
from pagedrill.mend.edits import Remove, Set
from pagedrill.mend.monitoring import Monitoring
from pagedrill.model.durations import MINUTE, WEEK
from pagedrill.model.run.causes import Cause
from pagedrill.rulebook.rulebook import labels_shown_in, without_its_own_alerts
from pagedrill.vendor.grafana.managed_rule import NORMAL
from pagedrill.vendor.grafana.provisioning import Provisioning, organisation

_A_WEEK = int(WEEK / MINUTE)  # of evaluations
_SETTINGS = "notification_settings"
_REMEMBERS = re.compile(r"(group by \([^)]*\)) \(last_over_time\((\w+)\[\w+\]\)")


def sources_with_rules(monitoring: Monitoring) -> list[Provisioning]:
    """Only where no alert but Grafana's reaches a desk. Those with the most rules come first."""
    routing = monitoring.loaded.routing and monitoring.loaded.routing[0]
    sources = monitoring.loaded.grafana if routing and routing.source.is_only_grafanas else []
    sizes = {each: sum(len(group.get("rules") or ()) for group in each.groups) for each in sources}
    return sorted(filter(sizes.get, sources), key=lambda each: -sizes[each])


def group_like(source: Provisioning, name: str) -> dict[str, Any]:
    model = source.groups[0]
    folder = str(model.get("folder") or name)
    return {"orgId": int(organisation(model)), "name": name, "folder": folder, "interval": "1m"}


def contact_point_for(monitoring: Monitoring, ways: set[Way]) -> str:
    return next((name for name in receivers(monitoring) if ways and ways_of(monitoring, name) == ways), "")


def as_managed(monitoring: Monitoring, written: Mapping[str, Any], ways: set[Way]) -> dict[str, Any]:
    """It names its contact point if one will do, and so needs no change to the policies for its grouping."""
    expr, annotations = written["expr"], written["annotations"]
    rule: dict[str, Any] = {
        "uid": _free_uid(monitoring, written["alert"]),
        "title": written["alert"],
        "condition": "B",
        "data": [_query(monitoring, _as_a_number(expr)), _above_zero()],
        "noDataState": NORMAL,
        "execErrState": "Error",
        "for": written.get("for", "0s"),
        **({"missing_series_evals_to_resolve": _A_WEEK} if _REMEMBERS.search(expr) else {}),
        "labels": written["labels"],
        "annotations": annotations,
    }
    if receiver := contact_point_for(monitoring, ways):
        group_by = ["grafana_folder", "alertname", *labels_shown_in(annotations.values())]
        rule[_SETTINGS] = {"receiver": receiver, "group_by": group_by}
    return rule


def _free_uid(monitoring: Monitoring, title: str) -> str:
    """A rule with the UID of another replaces it."""
    taken = {rule.grafana.uid for rule in monitoring.all_alerts if rule.grafana}
    uid = re.sub(r"(?<=.)(?=[A-Z])", "-", title).lower()
    return next(each for number in count(1) if (each := uid + (f"-{number}" if number > 1 else "")) not in taken)


def _as_a_number(expr: str) -> str:
    """Grafana alerts on a value that is not 0.

    It has no ALERTS by which a rule could remember what has vanished, so such a rule keeps its state until it gives 0.
    """
    remembers = _REMEMBERS.search(expr)
    lines = without_its_own_alerts(expr).split("\n")
    text = f"group without () ({lines[0]})" if len(lines) == 1 else "\n  ".join(["group without () (", *lines]) + "\n)"
    return f"{text}\nor 0 * {remembers[1]} ({remembers[2]})" if remembers else text


def _query(monitoring: Monitoring, expr: str) -> dict[str, Any]:
    uids = [uid for rule in monitoring.loaded.rules.alerts if rule.grafana for uid in rule.grafana.datasources]
    return {
        "refId": "A",
        "datasourceUid": str(max(uids, key=uids.count, default="prometheus")),
        "relativeTimeRange": {"from": 600, "to": 0},
        "model": {"refId": "A", "instant": True, "expr": expr},
    }


def _above_zero() -> dict[str, Any]:
    conditions = [{"evaluator": {"type": "gt", "params": [0]}}]
    model = {"refId": "B", "type": "threshold", "expression": "A", "conditions": conditions}
    return {"refId": "B", "datasourceUid": "__expr__", "model": model}


def mend_its_settings(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    sources, cause = [rule.source for rule in failure.finding.rules[:1]], failure.finding.cause
    for rule in monitoring.all_alerts:
        if not (managed := rule.grafana) or str(rule.place) not in sources:
            continue
        spot, title = monitoring.spot(rule.written, "condition"), managed.title
        if cause == Cause.RULE_NOT_LOADED:
            yield Change(f"Resume '{title}'", [Set(spot, ("isPaused",), False)], [title])
        elif managed.only_watches:
            yield Change(f"Let '{title}' take no data for normal", [Set(spot, ("noDataState",), NORMAL)], [title])
        elif cause == Cause.MUTED:
            for name in managed.direct.get("mute_time_intervals") or ():
                yield Change(f"Take '{name}' off '{title}'", [Remove(spot, (_SETTINGS, "mute_time_intervals"), name)])
        elif cause == Cause.ROUTED_ELSEWHERE and managed.direct:
            yield Change(f"Let the policies route '{title}'", [Remove(spot, (_SETTINGS,))], [title])
