"""A failure may be the doing of what `pagedrill init` guessed, and not of the vendor."""

from collections.abc import Iterable
from dataclasses import replace

from pagedrill.model.run.results import Finding


def minding_guesses(finding: Finding, assumed: Iterable[str]) -> Finding:
    if finding.verdict != "fail" or f"receivers.{finding.receiver}" not in assumed:
        return finding
    remedy = f"First confirm whom '{finding.receiver}' reaches, which is a guess. {finding.remedy}"
    return replace(finding, remedy=remedy)
