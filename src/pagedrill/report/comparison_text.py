"""A comparison of two runs, for a terminal or for a CI job's summary."""

import re
import sys
from collections.abc import Iterator

from rich.console import Console

from pagedrill.report.cases import printable
from pagedrill.report.comparison import Comparison, Entry, Section
from pagedrill.report.terminal import table_row


def _headline(comparison: Comparison) -> str:
    old, new = comparison.old, comparison.new
    verdicts = f"still {new.verdict}" if old.verdict == new.verdict else f"{old.verdict}, now {new.verdict}"
    return f"{new.subject}: {'REGRESSION' if comparison.has_regressed else 'no regression'} ({verdicts})"


def _merged(section: Section) -> Iterator[Entry]:
    """One broken rule can fail a dozen scenarios in the same words."""
    by_cause: dict[str, list[str]] = {}
    for what, how in section.entries:
        by_cause.setdefault(how, []).append(what)
    return (("; ".join(names), how) for how, names in by_cause.items())


def as_text(comparison: Comparison) -> str:
    """Only a terminal gets wrapped lines, so that a pipe can search for a whole entry."""
    lines = list(map(printable, [_headline(comparison), *comparison.notes]))
    for section in comparison.sections:
        lines += ["", f"{section.title} ({len(section.entries)}):"]
        for entry in (f"{what}: {how}" for what, how in _merged(section)):
            lines += table_row("  - ", [entry], Console().width) if sys.stdout.isatty() else [f"  {printable(entry)}"]
    return "\n".join(lines)


def as_markdown(comparison: Comparison) -> str:
    lines = [f"## {_literal(_headline(comparison))}"]
    lines += [line for note in comparison.notes for line in ("", _literal(note))]
    for section in comparison.sections:
        lines += ["", f"### {section.title} ({len(section.entries)})", ""]
        lines += [f"- **{_literal(what)}**: {_literal(how)}" for what, how in _merged(section)]
    return "\n".join(lines)


def _literal(text: str) -> str:
    """No markup, tag, link, formula or emoji can come of it."""
    return re.sub(r"[\\`*_\[\]<>|&#~$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text).strip())
