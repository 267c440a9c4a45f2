"""A failure may be the doing of what `pagedrill init` guessed, and not of the vendor."""

from collections.abc import Iterable
from dataclasses import replace

from pagedrill.model.run.results import Finding


def minding_guesses(finding: Finding, assumed: Iterable[str]) -> Finding:
    keys = (key.partition(".") for key in assumed if finding.verdict == "fail")
    for name in (name for section, _, name in keys if section == "receivers" and f"'{name}'" in finding.message):
        return replace(finding, remedy=f"First confirm whom '{name}' reaches, which is a guess. {finding.remedy}")
    return finding
