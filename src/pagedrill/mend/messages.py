"""Changes to what a notification says, and to how a receiver sends it."""

import re
from collections.abc import Iterator, Sequence

from pagedrill.judge.identities import identity
from pagedrill.mend.change import Change, Failure
from pagedrill.mend.desks import is_the_operators, key
from pagedrill.mend.edits import Add, Remove, Set
from pagedrill.mend.monitoring import Monitoring
from pagedrill.mend.new_rules import TEXTS
from pagedrill.vendor.routing.receivers import Integration

_HIGHEST = {"pagerduty": ("severity", "critical"), "opsgenie": ("priority", "P1")}
_WITH_A_DEFAULT = ("description", "message", "title", "text", "html", "source", "client_url")


def label_with_the_name(failure: Failure) -> str:
    """The alert's label that has the name which its message lacks."""
    alert, injection, lacks = failure.alert, failure.injection, failure.finding.lacks
    if not (alert and injection and (thing := identity(injection, lacks))):
        return ""
    carrying = [name for name, value in alert.labels.items() if thing.is_in(f"{name}: {value}")]
    return min(carrying, key=lambda name: (name != lacks, name == "instance", len(name)), default="")


def name_it(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """The alert's text must have the name, and the receiver must show that text."""
    alert, delivery, lacks = failure.alert, failure.delivery, failure.finding.lacks
    if not (alert and delivery and failure.injection and (thing := identity(failure.injection, lacks))):
        return
    label, texts = label_with_the_name(failure), {k: alert.annotations[k] for k in TEXTS if alert.annotations.get(k)}
    words, aim = f"{lacks}: {{{{ $labels.{label} }}}}", f"Name the {lacks}"
    shown = [name for name, text in texts.items() if text.strip() in delivery.text and not thing.is_in(text)]
    if label and (shown or not texts):
        yield from _saying(monitoring, failure, words, aim, shown or TEXTS[:1])
    name = next((name for name, text in texts.items() if thing.is_in(text)), "")
    for showing in _showing(monitoring, failure, "Annotations", name or next(iter(texts), TEXTS[0])):
        if name:
            yield showing
        for saying in _saying(monitoring, failure, words, aim, [*texts, TEXTS[0]][:1]) if label and not name else ():
            yield Change(f"{saying.title}. {showing.title}", [*saying.edits, *showing.edits], saying.alerts)
    if label:
        yield from _showing(monitoring, failure, "Labels", label)


def _showing(monitoring: Monitoring, failure: Failure, part: str, name: str) -> Iterator[Change]:
    """Of every alert in a message, since what they have in common leaves out the very thing that tells them apart."""
    each_alerts = f"{{{{ range .Alerts }}}}{{{{ .{part}.{name} }}}}; {{{{ end }}}}"
    for entry in _entries(monitoring, failure):
        if not failure.delivery or entry.kind != failure.delivery.integration:
            continue
        spot, title = monitoring.spot(entry.written), f"Show each alert's `{name}` in what '{entry.receiver}' sends"
        if entry.kind in _HIGHEST and is_the_operators(monitoring, spot):
            yield Change(title, [Add(spot, ("details",), {"key": name, "value": each_alerts})])
        elif entry.kind in _HIGHEST:
            yield Change(title, [Set(spot, ("details", name), each_alerts)])
        elif entry.kind == "slack" and each_alerts not in (text := str(entry.written.get("text", ""))):
            yield Change(title, [Set(spot, ("text",), f"{text.rstrip()} {each_alerts}".lstrip())])


def give_an_action(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    rule, clause = monitoring.blamed_rule(failure), monitoring.contract.clause(failure.check.clause)
    known = [each.action for each in monitoring.rulebook.rules_for(failure.check.fault, failure.injection)]
    agreed = f"{clause.action[:1].upper()}{clause.action[1:]}." if clause and clause.action else ""
    if rule and (action := agreed or next(iter(known), "")) and "{{" not in action:
        if "{{" in rule.annotations.get("action", "{{"):
            edit = Set(monitoring.spot(rule.written, "expr"), ("annotations", "action"), action)
            yield Change(f"Give {rule.name} a next action", [edit], [rule.name])
        yield from _saying(monitoring, failure, f"action: {rule.annotations.get('action', action)}", "Give an action")


def _saying(
    monitoring: Monitoring, failure: Failure, words: str, aim: str, names: Sequence[str] = ()
) -> Iterator[Change]:
    if rule := monitoring.blamed_rule(failure):
        for name in names or [name for name in TEXTS if name in rule.annotations] or TEXTS[:1]:
            text = f"{rule.annotations.get(name, rule.name).rstrip()} ({words})"
            edit = Set(monitoring.spot(rule.written, "expr"), ("annotations", name), text)
            if words not in rule.annotations.get(name, ""):
                yield Change(f"{aim} in the {name} of {rule.name}", [edit], [rule.name])


def raise_the_urgency(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """Not where a template sets it by the alert, as that is the rule's to say."""
    for entry in (each for each in _entries(monitoring, failure) if each.kind in _HIGHEST):
        name, highest = _HIGHEST[entry.kind]
        if (written := str(entry.written.get(name, highest))) != highest and "{{" not in written:
            edit = Set(monitoring.spot(entry.written), (name,), highest)
            yield Change(f"Send through '{entry.receiver}' with `{name}: {highest}`", [edit])


def mend_the_template(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    """A field that Alertmanager's data lacks is corrected. Any other text gives way to Alertmanager's own."""
    fields = ("CommonAnnotations", "CommonLabels", "GroupLabels", "ExternalURL", "Alerts")
    for entry in _entries(monitoring, failure):
        spot, details = monitoring.spot(entry.written), entry.written.get("details")
        texts: dict[tuple[str, ...], str] = {
            (name,): text for name, text in entry.written.items() if isinstance(text, str)
        }
        texts |= {("details", name): text for name, text in details.items()} if isinstance(details, dict) else {}
        for wrong in re.findall(r"can't evaluate field (\w+)", failure.finding.message):
            for right in (field for field in fields if field.lower().startswith(wrong.lower())):
                for keys in (keys for keys, text in texts.items() if re.search(rf"\.{wrong}\b", text)):
                    edit = Set(spot, tuple(map(str, keys)), re.sub(rf"\.{wrong}\b", f".{right}", texts[keys]))
                    yield Change(f"Correct .{wrong} to .{right} in '{entry.receiver}'", [edit])
        for name in (name for name in _WITH_A_DEFAULT if "{{" in texts.get((name,), "")):
            title = f"Let '{entry.receiver}' use Alertmanager's own `{name}`"
            yield Change(title, [Remove(spot, (key(monitoring, spot, name),))])


def send_the_all_clear(monitoring: Monitoring, failure: Failure) -> Iterator[Change]:
    for entry in (each for each in _entries(monitoring, failure) if not each.sends_resolved):
        spot = monitoring.spot(entry.written)
        edit = Set(spot, (key(monitoring, spot, "send_resolved"),), True)
        yield Change(f"Let '{entry.receiver}' say when an alert is over", [edit])


def _entries(monitoring: Monitoring, failure: Failure) -> list[Integration]:
    return monitoring.loaded.routing[0].receivers.get(failure.finding.receiver, []) if monitoring.loaded.routing else []
