"""Versions of Prometheus and Alertmanager: as people write them, how near two are, and what a difference means."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

Version = tuple[int, ...]

TITLES = {"prometheus": "Prometheus", "alertmanager": "Alertmanager"}
_EXAMPLES = {"prometheus": "2.53 or 3.5.0", "alertmanager": "0.28 or 0.28.1"}
_MAJORS = {"prometheus": range(2, 10), "alertmanager": range(2)}
_LAST_OF_PROMETHEUS_2 = (2, 55)
# What is left of 2.50 or 0.30 once some other tool has read it as a number and written it out again.
_LOST_A_ZERO = {(2, 4), (2, 5), (0, 2), (0, 3)}
# An image's name may stand before it, and a packager's or a release candidate's suffix after it.
_WRITTEN = re.compile(r"(?:\S+:)?v?(\d)\.(\d{1,3})(?:\.(?:(\d{1,3})|[x*]))?(?:[-+~@]\S+)?", re.IGNORECASE | re.ASCII)


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def numbers(text: str) -> Version:
    """The reverse of `dotted`."""
    return tuple(map(int, text.split("."))) if text else ()


def read_version(project: str, text: str) -> Version:
    """With a patch level only if the text has one."""
    found = _WRITTEN.fullmatch(text.strip())
    if not found:
        raise ValueError(f"'{text}' is not a version; write it as {_EXAMPLES[project]}")
    version = tuple(int(part) for part in found.groups() if part)
    if version[0] not in _MAJORS[project] or _LAST_OF_PROMETHEUS_2 < version[:2] < (3,):
        raise ValueError(f"'{text}' is no {TITLES[project]} that pagedrill knows; write it as {_EXAMPLES[project]}")
    if version in _LOST_A_ZERO:
        short = dotted(version)
        raise ValueError(f'{short} may have lost a zero; write "{short}0" in quotes, or {short}.0 if that is meant')
    return version


def distance(wanted: Version, offered: Version) -> tuple[int, ...]:
    """Less is nearer. The major version counts most, and of two that are as near, the newer reads more files."""
    majors = abs(offered[0] - wanted[0])
    if majors:
        return majors, offered[1] if offered > wanted else -offered[1], 0, 0
    if offered[1] != wanted[1]:
        return 0, abs(offered[1] - wanted[1]), offered < wanted, 0
    patches = offered[2] - wanted[2] if len(wanted) > 2 else 0
    return 0, 0, abs(patches), patches < 0


@dataclass(frozen=True)
class Mismatch:
    """A difference between the version that the vendor runs and the one that the drill uses."""

    project: str
    stated: Version
    used: Version

    @property
    def level(self) -> str:
        if self.stated[0] != self.used[0]:
            return "major"
        return "minor" if self.stated[1] != self.used[1] else "patch"

    @property
    def crosses_prometheus_3(self) -> bool:
        return self.project == "prometheus" and (self.stated < (3,)) != (self.used < (3,))

    def __str__(self) -> str:
        title = TITLES[self.project]
        fact = f"The vendor runs {title} {dotted(self.stated)}, but the drill uses {dotted(self.used)}."
        if self.crosses_prometheus_3:
            return (
                f"{fact} This can change a verdict: Prometheus 3 leaves out the sample at the start of a range, "
                "which 2 counts, so a short range or subquery can fire on one and never on the other."
            )
        if self.level == "patch":
            return f"{fact} Only the patch level differs."
        if self.used > self.stated:
            return f"{fact} It may accept a file that the vendor's would refuse."
        return f"{fact} It may refuse a file that the vendor's accepts."


def mismatches(stated: Mapping[str, str], used: Mapping[str, str]) -> list[Mismatch]:
    """A version that is stated without a patch level matches any."""
    pairs = [(name, numbers(stated[name]), numbers(used[name])) for name in TITLES if name in stated and name in used]
    return [Mismatch(name, theirs, ours) for name, theirs, ours in pairs if ours[: len(theirs)] != theirs]
