"""A failed check, and a change that may mend it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pagedrill.judge.paging import notified_in_time
from pagedrill.mend.edits import Edit
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import Alert, Delivery, History, Injection
from pagedrill.model.run.results import Check, Code, Finding, ScenarioResult

# The scenario, the clause, the fault and the term.
CheckId = tuple[str, str, str, str]

_MAY_HAVE_A_RULE = (Cause.NOT_SIMULATED, Cause.RULE_FILE_UNREAD)


@dataclass(frozen=True, eq=False)
class Change:
    """Edits that belong together. `alerts` are the rules that it adds or alters, and `is_new` says which of the two.

    `fault` is set if it gives a rule the whole expression for that fault.
    """

    title: str
    edits: Sequence[Edit]
    alerts: Sequence[str] = ()
    is_new: bool = False
    fault: str = ""

    @property
    def id(self) -> str:
        return repr(list(self.edits))


@dataclass(frozen=True)
class Failure:
    """A check that failed, with the history that shows it."""

    scenario: str
    check: Check
    history: History

    @property
    def id(self) -> CheckId:
        return self.scenario, self.check.clause, self.check.fault, self.check.term

    @property
    def finding(self) -> Finding:
        return self.check.finding

    @property
    def injection(self) -> Injection | None:
        """In company, the fault that is judged is the one that comes last."""
        own = [each for each in self.history.injections if each.fault == self.check.fault]
        return max(reversed(own), key=lambda injection: injection.onset, default=None)

    @property
    def alert(self) -> Alert | None:
        """The blamed rule's. One that got into trouble comes first, and then one that the judged fault raised."""
        blamed = [(rule.name, rule.source) for rule in self.finding.rules[:1]]
        own = [alert for alert in self.history.alerts if (alert.name, alert.source) in blamed]
        judged = {n for n, each in enumerate(self.history.injections) if each is self.injection}
        return max(own, key=lambda a: (bool(a.losses), bool(judged & {*a.causes}), bool(a.causes)), default=None)

    @property
    def delivery(self) -> Delivery | None:
        """The first in which the blamed receiver sent that alert, in the way that was checked."""
        alert, history, owed = self.alert, self.history, self.check.obligation
        own = (each for each in history.deliveries if self.finding.receiver in ("", each.receiver))
        own = (each for each in own if not (owed and owed.channel) or each.reaches(owed.desk, [owed.channel]))
        return next((each for each in own if any(history.alerts[n] is alert for n in each.alerts)), None)

    @property
    def symptoms(self) -> object:
        """What must differ after a change, if that has done anything for it."""
        finding, check = self.finding, self.check
        blamed = [rule.name for rule in finding.rules]
        return finding.code, finding.cause, blamed, finding.lacks, finding.margin, check.share, check.trial


def failures_in(result: ScenarioResult) -> Iterator[Failure]:
    return _with_histories(result, (check for check in result.checks if check.finding.verdict == "fail"))


def shortfalls_in(result: ScenarioResult) -> Iterator[Failure]:
    """The failures, and what would be one but for an interval or a label that no file states."""
    yield from failures_in(result)
    for doubt in _with_histories(result, (check for check in result.checks if check.trial.untried)):
        check, history, owed = doubt.check, doubt.history, doubt.check.obligation
        for index in (n for n, each in enumerate(history.injections) if each is doubt.injection):
            if owed and owed.kind == "told" and check.finding.verdict == "inconclusive":
                finding = notified_in_time(history, index, owed.desk, owed.channel, owed.period)
                if finding.verdict == "fail":
                    yield replace(doubt, check=replace(check, finding=finding))


def unproved_in(result: ScenarioResult) -> Iterator[Failure]:
    """Where nothing came, and only a rule that cannot be rehearsed might have told the desk, a new rule settles it."""
    unsure = (c for c in result.checks if c.finding.cause in _MAY_HAVE_A_RULE and not c.trial.untried)
    for doubt in _with_histories(result, (c for c in unsure if c.obligation and c.obligation.kind == "told")):
        finding = Finding(Code.NO_RULE, doubt.finding.message, cause=Cause.NO_READER)
        yield replace(doubt, check=replace(doubt.check, finding=finding))


def _with_histories(result: ScenarioResult, checks: Iterable[Check]) -> Iterator[Failure]:
    for check in checks:
        if history := max(result.histories, key=lambda each: _shows(each, check), default=None):
            yield Failure(result.id, check, history)


def passes_in(result: ScenarioResult) -> set[CheckId]:
    """One term can be checked several times, as for each XID."""
    ids = [((result.id, each.clause, each.fault, each.term), each.finding.verdict) for each in result.checks]
    return {id for id, _ in ids} - {id for id, verdict in ids if verdict != "pass"}


def _shows(history: History, check: Check) -> tuple[bool, ...]:
    summaries = (injection.summary for injection in history.injections if injection.fault == check.fault)
    blamed = {rule.name for rule in check.finding.rules}
    return (
        replace(history.trial, place=None) == check.trial,
        any(summary in check.finding.message for summary in summaries),
        history.hour.name == check.finding.hour,
        any(alert.name in blamed for alert in history.alerts),
    )
