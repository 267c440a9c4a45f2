"""What a search came to: each change with the clauses that it mends, and what must be asked for in words."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pagedrill.engine.session import Session
from pagedrill.files.text import absolute
from pagedrill.judge.verdicts import judge_clauses, judge_run
from pagedrill.mend.change import failures_in
from pagedrill.mend.draft import Draft
from pagedrill.mend.patch import ShowsASecret, diff
from pagedrill.mend.search import Search
from pagedrill.mend.stage import Stage
from pagedrill.model.run.abilities import REHEARSAL
from pagedrill.model.run.results import ClauseVerdict, RunVerdict
from pagedrill.report.wording import counted


@dataclass(frozen=True)
class Hunk:
    """One change, and the clauses and scenarios in which a check that failed now passes."""

    title: str
    diff: str
    clauses: Sequence[str]
    scenarios: Sequence[str]


@dataclass(frozen=True)
class Request:
    """What no patch could mend. `untried` is a change that the files, as they were handed over, do not allow."""

    ask: str
    findings: Sequence[str]
    clauses: Sequence[str]
    untried: str = ""


@dataclass(frozen=True)
class ClauseRow:
    id: str
    title: str
    before: ClauseVerdict
    after: ClauseVerdict


@dataclass(frozen=True)
class Repair:
    """The patch applies in `folder`, which is relative to the site's. `verdict` is that of the patched copy."""

    subject: str
    contract: str
    folder: str
    verdict: RunVerdict
    scenarios: int
    failed: int
    mended: int
    still_failing: int
    clauses: Sequence[ClauseRow]
    hunks: Sequence[Hunk]
    requests: Sequence[Request]
    doubts: Sequence[str]
    format: int = 1

    @property
    def headline(self) -> str:
        if not self.failed:
            return f"None of the {self.scenarios} scenarios fails, so there is nothing to mend."
        passing = f"With {counted(len(self.hunks), 'change')}, {self.mended} of the {self.failed} failed scenarios pass"
        return f"{passing}, and nothing that passed is broken." if self.hunks else "No change to the files would help."


class Writer:
    """`original` is a session on the vendor's own files, which knows their secrets."""

    def __init__(self, original: Session, stage: Stage) -> None:
        self._original, self._stage = original, stage
        self._home = absolute(original.subject.site_file.parent)

    def shows_no_secret(self, draft: Draft) -> bool:
        try:
            self.patch(draft)
        except ShowsASecret:
            return False
        return True

    def patch(self, draft: Draft) -> str:
        where = os.path.relpath(folder := self._folder(draft), self._home)
        hint = "" if where == "." else f"In the site's folder, apply this with: patch -p1 -d {where}\n"
        return hint + "".join(self._diffs(self._stage.draft([]), draft, folder))

    def _folder(self, draft: Draft) -> Path:
        """`patch` refuses a path that leads out of the folder that it runs in."""
        return Path(os.path.commonpath([self._home, *draft.contents]))

    def _diffs(self, before: Draft, after: Draft, folder: Path, to_read: bool = False) -> Iterator[str]:
        """Only `patch` needs to know that a file's last line has no line break."""

        def is_secret(line: str) -> bool:
            return self._original.redacted.hides_a_secret_in(line)

        for path, content in sorted(after.contents.items()):
            was = before.content(path) if path.exists() or path in before.contents else None
            if to_read:
                was, content = was and was.removesuffix("\n") + "\n", content.removesuffix("\n") + "\n"
            yield diff(path.relative_to(folder).as_posix(), was, content, is_secret)

    def repair(self, search: Search, is_whole: bool) -> Repair:
        subject, stage = self._original.subject, self._stage
        before, after = (
            judge_clauses(subject.contract, [*each.values()], REHEARSAL) for each in (search.before, search.after)
        )
        titles = {clause.id: clause.title for clause in subject.contract.clauses}
        failed = [id for id, result in search.before.items() if result.verdict == "fail"]
        stage.loads(search.changes)
        doubts, folder = stage.session.subject.doubts, self._folder(stage.draft(search.changes))
        repair = Repair(
            subject=subject.name,
            contract=subject.contract.title,
            folder=os.path.relpath(folder, self._home),
            verdict=judge_run(after, doubts, is_whole=is_whole),
            scenarios=len(search.after),
            failed=len(failed),
            mended=sum(search.after[id].verdict == "pass" for id in failed),
            still_failing=sum(result.verdict == "fail" for result in search.after.values()),
            clauses=[
                ClauseRow(old.id, titles.get(old.id, "") or old.promise, old.verdict, new.verdict)
                for old, new in zip(before, after, strict=False)
            ],
            hunks=list(self._hunks(search, folder)),
            requests=_requests(search),
            doubts=doubts,
        )
        return self._original.redacted(stage.session.redacted(repair))

    def _hunks(self, search: Search, folder: Path) -> Iterator[Hunk]:
        before = self._stage.draft([])
        for change, after in self._stage.drafts(search.changes):
            ids = [id for id in search.aims[change] if search.gains(id)] or list(search.aims[change])
            gained = [clause for id in ids for _, clause, _, _ in sorted(search.gains(id))]
            clauses = gained or [clause for id in ids for clause in search.after[id].clauses]
            titles = list(dict.fromkeys(search.after[id].title for id in ids))
            shown = "".join(self._diffs(before, after, folder, to_read=True))
            yield Hunk(change.title, shown, sorted(set(clauses)), titles)
            before = after


def _requests(search: Search) -> list[Request]:
    failures = [failure for result in search.after.values() for failure in failures_in(result)]
    asks = {failure.finding.remedy or failure.finding.message: None for failure in failures}
    requests = []
    for ask in asks:
        own = [failure for failure in failures if ask in (failure.finding.remedy, failure.finding.message)]
        findings = list(dict.fromkeys(failure.finding.message for failure in own))
        untried = next(filter(None, (search.out_of_reach.get(failure.id) for failure in own)), "")
        requests.append(Request(ask, findings, sorted({failure.check.clause for failure in own}), untried))
    return requests
