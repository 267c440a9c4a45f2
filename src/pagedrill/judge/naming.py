"""Does the delivered text say what broke?"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pagedrill.judge.diagnosis import caused_in, named
from pagedrill.judge.paging import deliveries_to, notified_in_time
from pagedrill.model.history import History, Injection
from pagedrill.model.results import Code, Finding

_KINDS = {"gpu": ("gpu",), "link": ("port",), "port": ("port",), "device": ("gpu", "port"), "exporter": ("exporter",)}


@dataclass(frozen=True)
class _Identity:
    """The ways in which one thing can be recognised in text."""

    title: str
    words: tuple[str, ...]
    patterns: tuple[str, ...] = ()

    def is_in(self, text: str) -> bool:
        whole_words = [rf"(?<![0-9a-z])(?:0x0*)?{re.escape(word)}(?![0-9a-z])" for word in self.words]
        return any(re.search(pattern, text, re.IGNORECASE) for pattern in (*whole_words, *self.patterns))


def _identity(injection: Injection, name: str) -> _Identity | None:
    subject, node = injection.subject, injection.node
    if subject and node and name == "node":
        # A fabric manager knows a host only by its adapter's GUID.
        guids = subject.own_identifiers() if subject.kind == "port" else []
        return _Identity(f"the node ({node.node})", (*node.own_identifiers(), *guids))
    if not subject or subject.kind not in _KINDS.get(name, ()):
        return None
    if subject.kind == "port":
        return _Identity(f"the link ({subject.name})", (subject.name, *subject.own_identifiers()))
    if subject.kind == "exporter":
        return _Identity(
            f"the exporter ({subject.name})", (subject.facts["job"],), _exporter_patterns(subject.facts, subject.name)
        )
    # A bare index could be any number in the text, so it counts only beside a word that says what it is.
    index = rf"(?:\b(?:gpu|card|device|index)[\s=:#\"'_*`\[(]*|{re.escape(subject.node)}[\s/:#]+){subject.name}\b"
    return _Identity(f"the GPU ({subject.name})", (f"nvidia{subject.name}", *subject.facts.values()), (index,))


def _exporter_patterns(facts: Mapping[str, str], name: str) -> tuple[str, ...]:
    # Every host here has "node" in its name, which must not pass for naming the node exporter.
    return rf":{facts['port']}\b", r"\bnode[\s_-]?exporter" if name == "node" else rf"\b{re.escape(name)}"


def _as_text(*fields: Mapping[str, str]) -> str:
    return "\n".join(f"{key}: {value}" for field in fields for key, value in field.items())


def names_component(history: History, index: int, desk: str, channel: str, within: float, name: str) -> Finding:
    injection = history.injections[index]
    deliveries = deliveries_to(history, index, desk, [channel])
    if not deliveries:
        return notified_in_time(history, index, desk, channel, within)
    identity = _identity(injection, name)
    if not identity:
        return Finding(None, f"There is no {name} to name in {injection.summary}.")
    candidates = [
        (delivery, alert)
        for delivery in deliveries
        if delivery.at <= max(injection.onset + within, deliveries[0].at)
        for alert in caused_in(history, delivery, index)
    ]
    # The alert must carry the name too, or another alert in the same message could lend it.
    for delivery, alert in candidates:
        shown = identity.is_in(delivery.text) and identity.is_in(_as_text(alert.labels, alert.annotations))
        if shown and delivery.text_is_faithful:
            return Finding(None, f"The {channel} names {identity.title}.")
    sources = {alert.source for _, alert in candidates}
    read = {reader.metric for reader in injection.readers if reader.source in sources}
    signals = [signal for signal in injection.signals if signal.metric in read] or injection.signals
    if not any(identity.is_in(_as_text(signal.labels)) for signal in signals):
        return Finding(None, f"The telemetry does not carry {identity.title}, so the {channel} need not name it.")
    delivery, alert = candidates[0]
    carried = [(d, a) for d, a in candidates if identity.is_in(_as_text(a.labels, a.annotations))]
    if any(not d.text_is_faithful for d, _ in carried) or any(not a.text_is_faithful for _, a in candidates):
        cause = delivery.stand_in if carried and delivery.stand_in else f"{named(alert)} queries in its annotations"
        return Finding(Code.UNSUPPORTED, f"The real text of the {channel} cannot be rehearsed: {cause}.")
    remedy = f"Ask for {alert.name} to keep the label that names it."
    if carried:
        remedy = f"The alert carries it, so ask for the template of '{delivery.receiver}' to show it."
    excerpt = " ".join(delivery.text.split())
    excerpt = f'reads "{excerpt[:100]}{"..." * (len(excerpt) > 100)}"' if excerpt else "is empty"
    return Finding(
        Code.UNNAMED, f"The {channel} from {named(alert)} does not name {identity.title}: it {excerpt}.", remedy
    )
