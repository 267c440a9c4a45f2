"""Changes to the expression and the labels of a rule that the vendor has."""

import re
from collections.abc import Iterator

from pagedrill.mend.change import Change, Failure
from pagedrill.mend.collection import switching_on
from pagedrill.mend.desks import labels_for, plain_labels, ways_owed, ways_taken
from pagedrill.mend.edits import Edit, Remove, Set
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.new_rules import TEXTS, expression_of, with_holds
from pagedrill.model.durations import spoken
from pagedrill.model.faults.catalogue import MONITOR_DEAD
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import SURELY_MEANT
from pagedrill.rulebook.advice import relevance_of_blamed
from pagedrill.rulebook.rulebook import SiteRule, labels_shown_in
from pagedrill.vendor.rules.rule_set import Rule

_LAST_COMPARISON = re.compile(r"(?s)(.*>=?\s*)([\d.]+(?:e[-+]?\d+)?)\s*")
_SETS_THE_UNIT = re.compile(r"\b(?:increase|i?rate|i?delta|deriv|changes)\b|[\d.]+(?= *[-*/])|(?<=[*/] )[\d.]+")
_TARGETS = re.compile(r'\bup\{(?:"[^"]*"|[^"}])*\}')
_STRING_OR_COMMENT = re.compile(r'"[^"]*"|#.*')


def set_in(monitoring: Monitoring, rule: Rule, *keys: str, to: object) -> Edit:
    return Set(monitoring.spot(rule.written, "expr"), keys, to)


def is_for_the_fault(monitoring: Monitoring, failure: Failure, rule: Rule) -> bool:
    """Only such a rule may be replaced. Any other may watch for something that no scenario would miss."""
    if rule.name in monitoring.added:
        own = monitoring.rulebook.rules_for(failure.check.fault, failure.injection)
        return any(rule.name.startswith(each.name) for each in own)
    return (injection := failure.injection) is not None and relevance_of_blamed(
        failure.finding, injection
    ) >= SURELY_MEANT


def replace_the_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """If its labels would not reach the desk either, a new rule is the smaller change."""
    rule = monitoring.blamed_rule(failure)
    if rule and is_for_the_fault(monitoring, failure, rule):
        [taken] = ways_taken(monitoring, [{**rule.labels, "alertname": rule.name}])
        if failure.alert or ways_owed(monitoring, failure) <= taken:
            kept = _metrics_read(monitoring, rule) if _fires_for_another(monitoring, failure, rule) else set()
            for change, new in _with_each_recipe(monitoring, failure, rule, failure.check.fault):
                if not kept or kept.intersection(new.metrics):
                    yield change


def _fires_for_another(monitoring: Monitoring, failure: Failure, rule: Rule) -> bool:
    """Then it must keep its series, also where no scenario would miss it because nothing is delivered yet."""
    histories = monitoring.histories
    causes = (h.injections[n] for h in histories for alert in h.alerts if alert.name == rule.name for n in alert.causes)
    return any(
        reader.name == rule.name and reader.relevance >= SURELY_MEANT
        for cause in causes
        if cause.fault != failure.check.fault and monitoring.contract.inclusions(cause.fault)
        for reader in cause.readers
    )


def _metrics_read(monitoring: Monitoring, rule: Rule) -> set[str]:
    """Without those that Prometheus makes itself."""
    read = {selector.metric for selector in monitoring.loaded.rules.scraped(rule)} - {"up", "ALERTS"}
    return {metric for metric in read if not metric.startswith("scrape_")}


def replace_a_reader(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A rule that reads only what the new expression does is about the same thing, whatever it is called."""
    if (rule := monitoring.blamed_rule(failure)) and not rule.unloaded:
        read = _metrics_read(monitoring, rule)
        for change, new in _with_each_recipe(monitoring, failure, rule, failure.check.fault):
            if read <= set(new.metrics):
                yield change


def replace_a_noisy_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """It failed where there was no fault, so its purpose must be learnt from the scenarios in which there is one."""
    if not (rule := monitoring.blamed_rule(failure)):
        return
    for fault in _faults_read_by(monitoring, rule, SURELY_MEANT):
        yield from (change for change, _ in _with_each_recipe(monitoring, failure, rule, fault))


def narrow_a_noisy_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """Whatever it is called, it may be the only page for a fault whose recipe reads the same metrics, and more."""
    if (rule := monitoring.blamed_rule(failure)) and (read := _metrics_read(monitoring, rule)):
        for fault in _faults_read_by(monitoring, rule, 0):
            replacements = _with_each_recipe(monitoring, failure, rule, fault)
            yield from (change for change, new in replacements if read < set(new.metrics))


def _faults_read_by(monitoring: Monitoring, rule: Rule, least_relevance: int) -> list[str]:
    """Those that the contract includes, the likeliest first."""
    relevance = {
        injection.fault: reader.relevance
        for history in monitoring.histories
        for injection in history.injections
        for reader in injection.readers
        if reader.name == rule.name
        and reader.relevance >= least_relevance
        and monitoring.contract.inclusions(injection.fault)
    }
    return sorted(relevance, key=lambda fault: -relevance[fault])


def _with_each_recipe(
    monitoring: Monitoring, failure: Failure, rule: Rule, fault: str
) -> Iterator[tuple[Change, SiteRule]]:
    if rule.name in monitoring.added:
        return  # the next recipe goes in beside it, and whichever is then needless is withdrawn
    injection = failure.injection if fault == failure.check.fault else None
    read = {selector.metric for selector in rule.query.selectors}
    for new, hold in with_holds(monitoring, fault, monitoring.rulebook.rules_for(fault, injection, rule.name)):
        old, wanted = _LAST_COMPARISON.fullmatch(rule.expression), _LAST_COMPARISON.fullmatch(new.expr)
        if (
            old
            and wanted
            and read == set(new.metrics)
            and _is_in_one_unit(old[1], wanted[1])
            and 0 != float(wanted[2]) != float(old[2])
        ):
            edit = set_in(monitoring, rule, "expr", to=old[1] + wanted[2])
            yield Change(f"Move the threshold of {rule.name} from {old[2]} to {wanted[2]}", [edit], [rule.name]), new
        if new.expr.split() == rule.expression.split():
            continue
        edits = switching_on(monitoring, new.fields)
        if hold != rule.hold:
            edits.append(set_in(monitoring, rule, "for", to=spoken(hold)))
        stale = [key for key in TEXTS if _would_go_wrong(rule.annotations.get(key, ""), new)]
        edits += [set_in(monitoring, rule, "annotations", key, to=new.summary) for key in stale]
        for extent, expression in _in_place_of(rule.expression, expression_of(monitoring, new)):
            all_edits = [set_in(monitoring, rule, "expr", to=expression), *edits]
            yield Change(f"Replace the expression of {rule.name}{extent}", all_edits, [rule.name], fault=fault), new


def _in_place_of(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The vendor's choice of targets, and its exceptions, may be what keeps a second page away."""
    own, usual = set(_TARGETS.findall(old)), set(_TARGETS.findall(new))
    if len(own) == len(usual) == 1 and own != usual:
        yield ", for the same targets", new.replace(usual.pop(), own.pop())
    yield "", new
    code = _STRING_OR_COMMENT.sub(lambda text: "_" * len(text[0]), old)
    for found in re.finditer(r"\s+unless\b", code):
        if code.count("(", 0, found.start()) == code.count(")", 0, found.start()):
            yield " up to its `unless`", f"({new}){old[found.start() :]}"
            return


def _is_in_one_unit(one: str, other: str) -> bool:
    """An `increase` over five minutes is not a `rate` times 60, though both read the same counter."""
    return set(_SETS_THE_UNIT.findall(one)) == set(_SETS_THE_UNIT.findall(other))


def _would_go_wrong(template: str, new: SiteRule) -> bool:
    """The new expression has another value, and may have other labels."""
    labels = labels_shown_in([template])
    is_lost = any(not re.search(rf"\b{name}\b", new.expr + new.summary) for name in labels)
    return is_lost or bool(re.search(r"[$.][vV]alue", template))


def mend_its_settings(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A label that changes restarts the `for`, and one that hides a series' own makes two alerts the same."""
    if not (rule := monitoring.blamed_rule(failure)):
        return
    if rule.group.limit:
        yield from in_its_group(monitoring, rule, "limit", None)
    spot = monitoring.spot(rule.written, "expr")
    hiding = {"instance", "job"} if failure.finding.cause == Cause.DUPLICATE_LABELS else set()
    for name in sorted(rule.labels.keys() - (plain_labels(rule.labels).keys() - hiding)):
        edits: list[Edit] = [Remove(spot, ("labels", name))]
        if "$value" in rule.labels[name]:
            edits.append(Set(spot, ("annotations", name), rule.labels[name]))
        yield Change(f"Take `{name}` out of the labels of {rule.name}", edits, [rule.name])


def in_its_group(monitoring: Monitoring, rule: Rule, key: str, value: str | None) -> Iterator[Change]:
    for file in monitoring.loaded.rule_files:
        for group in file.tree.get("groups") or ():
            if any(each is rule.written for each in group.get("rules") or ()):
                spot, what = monitoring.spot(group, "rules"), f"`{key}` of the group {group['name']}"
                edit = Set(spot, (key,), value) if value else Remove(spot, (key,))
                yield Change(f"Set {what} to {value}" if value else f"Remove {what}", [edit])


def relabel_the_rule(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    rule, ways = monitoring.blamed_rule(failure), ways_owed(monitoring, failure)
    if rule and ways and (failure.check.fault == MONITOR_DEAD or is_for_the_fault(monitoring, failure, rule)):
        yield from _relabelled(monitoring, rule, labels_for(monitoring, rule.name, ways, rule.labels), "reach the desk")


def keep_it_off_the_pager(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if rule := monitoring.blamed_rule(failure):
        yield from _off_the_pager(monitoring, failure, rule)


def keep_a_repeat_off_the_pager(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """Of the rules that page for one fault, only one that also paged for nothing is given up."""
    paging = {rule.name for rule in failure.finding.rules}
    for rule in monitoring.loaded.rules.alerts if len(paging) > 1 else ():
        if rule.name in paging and rule.name in monitoring.noisy and not rule.grafana:
            yield from _off_the_pager(monitoring, failure, rule)


def _off_the_pager(monitoring: Monitoring, failure: Failure, rule: Rule) -> Iterator[Change]:
    """It is still sent to the desk, in a way that wakes nobody."""
    if owed := failure.check.obligation:
        for channel in ("ticket", "chat"):
            labels = labels_for(monitoring, rule.name, {(owed.desk, channel)}, rule.labels)
            yield from _relabelled(monitoring, rule, labels, f"be a {channel} message and no page")


def _relabelled(monitoring: Monitoring, rule: Rule, labels: dict[str, str] | None, aim: str) -> Iterator[Change]:
    if new := {name: value for name, value in (labels or {}).items() if rule.labels.get(name) != value}:
        edits = [set_in(monitoring, rule, "labels", name, to=value) for name, value in new.items()]
        said = ", ".join(f"`{name}: {value}`" for name, value in new.items())
        yield Change(f"Give {rule.name} {said}, so that it will {aim}", edits, [rule.name])


def revive_the_heartbeat(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    for rule in monitoring.loaded.rules.alerts:
        if rule.name in monitoring.loaded.site.heartbeats:
            yield Change(
                f"Make {rule.name} fire always", [set_in(monitoring, rule, "expr", to="vector(1)")], [rule.name]
            )


def drop_the_prompt(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    if (rule := monitoring.blamed_rule(failure)) and (policy := monitoring.contract.payload):
        edit = set_in(monitoring, rule, "expr", to=f"max without ({policy.label}) ({rule.expression.strip()}\n)")
        if "#" not in rule.expression:
            edit = set_in(monitoring, rule, "expr", to=f"max without ({policy.label}) ({rule.expression.strip()})")
        yield Change(f"Keep the label `{policy.label}` out of {rule.name}", [edit], [rule.name])
