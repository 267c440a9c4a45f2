"""Whether a metric that is not simulated is about a fault, as far as its name tells."""

import re

from pagedrill.model.faults.catalogue import FAULTS
from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.faults.quantities import OWN_PREFIX

_DEAD_EXPORTER = re.compile(
    r"(?:^|/ )([a-z0-9 ]*?)\b(?:exporter|target|instance|scrape)s? (?:down\b|dead\b|unreach|fail)"
)
_OF_ANY_EXPORTER = {"prometheus", "metrics", "monitoring"}


def is_about(fault: Fault, *names: str) -> bool:
    """Each of a fault's `metric_words` must match at the start of a word. A user's own fault has its quantities."""
    text = _words(" / ".join(names))
    if fault.id in FAULTS:
        wanted = [(words,) if isinstance(words, str) else words for words in FAULTS[fault.id].metric_words]
    else:
        quantities = {effect.quantity if isinstance(effect, Change) else effect.name for effect in fault.effects}
        wanted = [tuple(word[:4] for word in name.removeprefix(OWN_PREFIX).split("_")) for name in quantities]
    return any(all(re.search(rf"\b(?:{word})", text) for word in words) for words in wanted)


def is_about_a_dead_exporter(fault: Fault, alert: str) -> bool:
    """Such a rule is meant for whatever makes an exporter's scrapes fail, unless it names another exporter."""
    if not (fault.subject and fault.subject.kind == "exporter"):
        return False
    own = {*_OF_ANY_EXPORTER, *_words(fault.subject.name).split()}
    return any(own.issuperset(which.split()) for which in _DEAD_EXPORTER.findall(_words(alert)))


def _words(name: str) -> str:
    """Both ways of reading a run of capitals, since GPUPower is two words and NVLink is one."""
    plain = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9/]+", " ", name)
    return f"{plain} / {re.sub(r'(?<=[A-Z])(?=[A-Z][a-z])', ' ', plain)}".lower()
