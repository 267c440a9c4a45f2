"""The digests under which answers are filed. Each takes in everything but what is known not to matter."""

import hashlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

from pagedrill.binaries.programs import Program
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.targets.sandbox.rule_outcome import Outcome
from pagedrill.vendor.rules.rule_set import Group, Rule

_PACKAGE = Path(__file__).parents[3]
_LIBRARIES = ("numpy", "promql-parser", "google-re2", "PyYAML", "pydantic", "tzdata")
# No answer holds a rule's place, so a rule keeps its key when it moves. `query` follows from the expression.
_NOT_OF_A_RULE = ("number", "place", "written", "query", "group")
# Each answer depends on a few timers only, which its own key names. The others follow from `courses`.
_NOT_OF_A_STATE = (
    "phase",
    "courses",
    "series_key",
    "_changes",
    "_events",
    "_eventful",
    "_sums",
    "_unusual",
    "_successors",
)


def key_of(*parts: object) -> bytes:
    """Two things with the same `repr` must be the same. Two of the same may differ in it, which costs only a miss."""
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).digest()


def telemetry_key(loaded: LoadedSite) -> bytes:
    """All that decides the series of a fleet in a given state, and what an expression makes of them."""
    programs = [loaded.tools.prometheus, loaded.tools.promtool, *loaded.victoriametrics.values()]
    return key_of(_code_key(), loaded.document.sha256, _files(loaded.telemetry_files), _programs(programs))


def routing_key(loaded: LoadedSite) -> bytes:
    """All that decides what becomes of given alerts. Grafana's routing is written among its rules."""
    assert loaded.routing
    files = _files(loaded.routing_files), _files(loaded.rule_files_read) if loaded.grafana else ()
    waits, program = loaded.routing[0].skipped_waits, _programs([loaded.tools.alertmanager])
    return key_of(
        _code_key(), loaded.document.sha256, loaded.contract.model_dump(), loaded.start, files, waits, program
    )


def rules_key(rules: Sequence[Rule]) -> bytes:
    """Also their order, and which of them share a group."""
    groups = list(dict.fromkeys(rule.group for rule in rules))
    written = [(groups.index(rule.group), _fields(rule, _NOT_OF_A_RULE)) for rule in rules]
    return key_of(written, list(map(_group, groups)))


def outcome_key(outcome: Outcome) -> bytes:
    """What another rule can see of it in ALERTS."""
    true = sorted((sorted(labels), steps) for labels, steps in outcome.true.items())
    return key_of(outcome.times.tolist(), true, outcome.episodes)


@lru_cache(maxsize=16)
def state_key(state: FleetState) -> bytes:
    """A component's facts follow from the fleet, and would make the text ten times as long."""
    courses = [f"{part.kind} {part.node!r}{part.name!r} {name} {text}" for (part, name), text in state.courses.items()]
    digest = hashlib.sha256("\n".join(courses).encode(errors="backslashreplace")).digest()
    return key_of(_fields(state, _NOT_OF_A_STATE), digest)


def _fields(thing: object, but: Sequence[str]) -> dict[str, object]:
    return {name: value for name, value in vars(thing).items() if name not in but}


def _group(group: Group) -> object:
    """vmalert's own settings are in the telemetry's files."""
    return _fields(group, ("vmalert",)), bool(group.vmalert)


def _files(digests: Mapping[Path, str]) -> list[tuple[str, str]]:
    """Answers name a file without its folder, so a copy of a project shares them. pagedrill's own count as code."""
    return [(path.name, sha256) for path, sha256 in digests.items() if not path.is_relative_to(_PACKAGE)]


def _programs(programs: Iterable[Program]) -> list[object]:
    return [(each, (found := each.path.stat()).st_size, found.st_mtime_ns) for each in programs]


@cache
def _code_key() -> bytes:
    """By content, as the version stays the same while the code is worked on."""
    code = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*")):
        if path.suffix in (".py", ".yml", ".csv"):
            code.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return key_of(code.digest(), sys.version, [version(name) for name in _LIBRARIES])
