"""What `pagedrill init` says once the folder is written."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from pagedrill.init.drill_folder import CONTRACT, SITE, Written
from pagedrill.report.cases import printable
from pagedrill.vendor.notes import some
from pagedrill.vendor.rules.rule_files import condensed


def next_steps(folder: Path, written: Written) -> Iterator[str]:
    yield printable(f"Wrote a drill of {written.subject} in {folder}.")
    if written.kept:
        yield printable(f"Kept what was there already: {some(written.kept)}.")
    yield from map(printable, written.remarks)
    if written.problems:
        yield "\nThe drill will stop at these, and the draft knows nothing of what is in them:"
        yield from (f"  {printable(problem)}" for problem in condensed(written.problems))
    yield f"\nNext:\n  cd {printable(shlex.quote(str(folder)))} && pytest features/"
    if written.assumed:
        terms = f"Put your own terms in {CONTRACT}, and confirm" if "contract" in written.assumed else "Confirm"
        yield (
            f"\n{terms} the {len(written.assumed)} guesses under `assumed` in {SITE}.\n"
            "Until then a run can be rejected, but not accepted. `pagedrill doctor` checks your edits."
        )
