"""When has a live drill seen enough? Times are seconds from the first fault."""

from collections.abc import Collection

from pagedrill.judge.blind_spots import unheard
from pagedrill.judge.paging import deliveries_to
from pagedrill.judge.quiet import counts_against
from pagedrill.model.durations import MINUTE
from pagedrill.model.run.history import Alert, Audience, History
from pagedrill.model.run.plan import ExpectedNotification, ExpectedQuiet
from pagedrill.targets.live.inject.schedule import PATIENCE, Schedule
from pagedrill.targets.live.observe.stack import Stack

# Alertmanager's default `group_interval`, and so the longest that it usually holds back a change to a group.
_ROUTING_TIME = 5 * MINUTE + 30


class StopConditions:
    """Decides from the history so far when the faults may come out, and when the watch may end."""

    def __init__(self, stack: Stack, schedule: Schedule) -> None:
        self._stack = stack
        self._most = schedule.most
        self._routing_time = _ROUTING_TIME if stack.lab else min(_ROUTING_TIME, stack.settle)
        self._expected = schedule.expectations
        self._notifications = [due for due in self._expected.notifications if stack.hears(due.desk, due.channels)]

    def must_hold(self, history: History, now: float) -> bool:
        """Whether the faults must stay in, though the schedule's least time is over."""
        if any(self._is_owed(history, due, now) for due in self._notifications):
            return True
        quiets = [quiet for quiet in self._expected.quiets if not unheard(history, quiet.desk, quiet.channels)]
        return now < self._most + PATIENCE and any(self._may_yet_break(history, quiet, now) for quiet in quiets)

    def must_keep_watching(self, history: History, undone: float, now: float, exporters_are_back: bool) -> bool:
        """For as long as a resolution is owed; and on a shared cluster, until the next drill can start afresh."""
        undone = max([undone, *(injection.repaired_at or 0 for injection in history.injections)])
        stack, waited = self._stack, now - undone
        caused = {number: alert for number, alert in enumerate(history.alerts) if alert.causes}
        owed = [due for due in self._notifications if due.resolves and waited < self._expected.resolves_within]
        if any(_is_uncleared(history, caused, due.desk, due.channels) for due in owed):
            return True
        if waited < self._longest_lag(history):
            return True
        if stack.lab or waited >= stack.settle:
            return False
        # Where no rule can be read, a page that is still to come could pass for the next scenario's.
        if history.rules_unknown and any(_is_untold(history, due) for due in self._notifications):
            return True
        ends = [alert.resolved_at for alert in caused.values()] if not history.rules_unknown else []
        if None in ends or not exporters_are_back:
            return True
        desks = {audience.desk for delivery in history.deliveries for audience in delivery.audiences}
        untold = any(_is_uncleared(history, caused, desk, ["page"]) for desk in desks)
        return untold and now < max([undone, *filter(None, ends)]) + self._routing_time

    def _longest_lag(self, history: History) -> float:
        """Of the sources in which something that was filed before the undo may yet be listed, and would matter."""
        asked: list[ExpectedNotification | ExpectedQuiet] = [*self._notifications, *self._expected.quiets]
        untold = [each for each in asked if _is_untold(history, each)]
        audiences = [Audience(each.desk, channel) for each in untold for channel in each.channels]
        return max((self._stack.lags.get(audience, 0) for audience in audiences), default=0)

    def _is_owed(self, history: History, due: ExpectedNotification, now: float) -> bool:
        if not (told := deliveries_to(history, due.injection, due.desk, due.channels)):
            return now < self._most
        answers = [delivery.response for delivery in told if delivery.response]
        unanswered = bool(answers) and all(answer.acknowledged_at is None for answer in answers)
        return unanswered and now < told[0].at + due.taken_up_within

    def _may_yet_break(self, history: History, quiet: ExpectedQuiet, now: float) -> bool:
        if not _is_untold(history, quiet):
            return False
        recent = [alert for alert in history.alerts if now < alert.fired_at + self._routing_time]
        suspects = [alert for alert in recent if counts_against(history, quiet.injection, alert) or alert.doubt]
        pending = any(reader.undecided for reader in history.injections[quiet.injection].readers)
        return pending or any(self._may_be_on_its_way(alert, quiet) for alert in suspects)

    def _may_be_on_its_way(self, alert: Alert, quiet: ExpectedQuiet) -> bool:
        """That it has reached one desk does not show that it has no slower route to another."""
        unsent = [loss for loss in alert.losses if loss.setback in ("unheard", "never_arrived")]
        for_the_desk = any(not loss.audiences or loss.reaches(quiet.desk, quiet.channels) for loss in unsent)
        return for_the_desk or not self._stack.alertmanager


def _is_untold(history: History, expected: ExpectedNotification | ExpectedQuiet) -> bool:
    return not deliveries_to(history, expected.injection, expected.desk, expected.channels)


def _is_uncleared(history: History, caused: Collection[int], desk: str, channels: Collection[str]) -> bool:
    told = {number for d in history.deliveries if d.reaches(desk, channels) for number in d.alerts if number in caused}
    return bool(told - {number for r in history.resolutions if r.reaches(desk, channels) for number in r.alerts})
