"""Whether a metric that is not simulated is about a fault, as far as its name tells."""

import re
from functools import cache
from pathlib import Path

from pagedrill.files.documents import load_document
from pagedrill.model.config.schema import Schema
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.faults.quantities import OWN_PREFIX


class _Topic(Schema):
    faults: tuple[str, ...]
    words: tuple[str, ...]


class _Topics(Schema):
    topics: tuple[_Topic, ...]


@cache
def topics() -> dict[str, list[tuple[str, ...]]]:
    by_fault: dict[str, list[tuple[str, ...]]] = {}
    for topic in load_document(_Topics, Path(__file__).with_suffix(".yml")).content.topics:
        for fault in topic.faults:
            by_fault.setdefault(fault, []).append(topic.words)
    return by_fault


def is_about(fault: Fault, *names: str) -> bool:
    """A fault of the user's own has no topic, so the names of the quantities that it changes stand for one."""
    text = _words(" / ".join(names))
    quantities = {effect.quantity if isinstance(effect, Change) else effect.name for effect in fault.effects}
    own = [tuple(word[:4] for word in name.removeprefix(OWN_PREFIX).split("_")) for name in quantities]
    wanted = topics().get(fault.id, []) if fault.id in DOMAINS else own
    return any(all(re.search(rf"\b(?:{word})", text) for word in words) for words in wanted)


def _words(name: str) -> str:
    """Both ways of reading a run of capitals, since GPUPower is two words and NVLink is one."""
    plain = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9/]+", " ", name)
    return f"{plain} / {re.sub(r'(?<=[A-Z])(?=[A-Z][a-z])', ' ', plain)}".lower()
