"""Write up a live playing as a history, at any moment of it."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from pagedrill.model.durations import spoken
from pagedrill.model.errors import Unavailable
from pagedrill.model.history import BlindSpot, Feed, History, Hour
from pagedrill.simulation.scrape import Job
from pagedrill.targets.live.ages import measured_feed
from pagedrill.targets.live.chronicle import Chronicle
from pagedrill.targets.live.ground import Ground
from pagedrill.targets.live.injections import Account
from pagedrill.targets.live.observer import Observer
from pagedrill.targets.live.plan import LEAD_IN
from pagedrill.targets.live.stack import Stack
from pagedrill.targets.live.strike import Strike


class Scribe:
    """`strikes` grows as controls go in; the first `drilled` of them are the scenario's own."""

    def __init__(
        self, stack: Stack, ground: Ground, observer: Observer, strikes: Sequence[Strike], drilled: int
    ) -> None:
        self._stack = stack
        self._ground = ground
        self._observer = observer
        self._strikes = strikes
        self._drilled = drilled
        self.zero = time.time()
        self.notes: list[str] = []
        self._stopped_at: float | None = None
        self._feeds: list[Feed] = []
        self._unmeasured = "" if stack.prometheus else "The site gives no staging.prometheus."
        self._hour = Hour()

    def stop_watching(self) -> None:
        self._stopped_at = time.time()
        self._hour = self._hour_played()
        if (api := self._stack.prometheus) and self._ground.contract.freshness:
            words, nodes = self._ground.canary_words, self._stack.expect_nodes
            try:
                feeds = [measured_feed(api, job, self.zero, self._is_exempt, words, nodes) for job in self._ground.jobs]
                self._feeds = list(filter(None, feeds))
            except Unavailable as error:
                self._unmeasured = str(error)
        self._unmeasured = self._unmeasured or "The contract promises none." * (not self._ground.contract.freshness)

    def chronicle(self) -> Chronicle:
        return Chronicle(self._stack, self._ground, self._observer, self._strikes, self.zero)

    def history(self) -> History:
        chronicle, end = self.chronicle(), self._stopped_at or time.time()
        own = self._strikes[: self._drilled]
        return History(
            target=self._ground.target,
            injections=[
                Account(self._stack, self._observer, chronicle, strike, n, self.zero, end).injection(n >= len(own))
                for n, strike in enumerate(self._strikes)
            ],
            observed_until=round(end - self.zero, 1),
            routed=True,
            alerts=chronicle.alerts(),
            deliveries=chronicle.deliveries(),
            resolutions=chronicle.resolutions(),
            leaks=chronicle.leaks(),
            feeds=self._feeds,
            unmeasured=self._unmeasured,
            # The canary polls as the fault goes in, which a real exporter can just have done.
            slack=max((e.job.profile.collection_interval for s in own if s.on_canary for e in s.expected), default=0),
            hour=self._hour,
            prompt_planted_in=sorted({e.signal.metric for s in own for e in s.expected if e.holds_prompt}),
            blind_spots=[*self._observer.outages, *self._deaf_spots(), *self._open_tickets(chronicle)],
            rules_unknown=self._observer.rulebook.is_empty and not self._stack.insight,
            assumptions=list(dict.fromkeys([*self._stack.assumptions, *self._assumptions(), *self.notes])),
        )

    def _is_exempt(self, job: Job, target: str) -> bool:
        return any(strike.is_blinding(job, target) for strike in self._strikes)

    def _hour_played(self) -> Hour:
        """A window excuses a fault if it was open at the start or the end."""
        now = self._stack.clock()
        moments = [now - timedelta(seconds=time.time() - self.zero), now]
        windows = [w for w in self._ground.contract.change_windows if any(map(w.closing_after, moments))]
        if not windows:
            return Hour()
        return Hour(f"{moments[0]:%A %H:%M} UTC", None, True, [f for window in windows for f in window.muted_faults])

    def _deaf_spots(self) -> Iterator[BlindSpot]:
        for audience in self._ground.everyone:
            if not self._stack.hears(audience.desk, [audience.channel]):
                cause = f"No source shows whether the {audience.desk} desk gets a {audience.channel}."
                remedy = f"Add one under staging.sources, with desk: {audience.desk} and as: {audience.channel}."
                yield BlindSpot(cause, remedy, [audience], is_outage=False)

    def _open_tickets(self, chronicle: Chronicle) -> Iterator[BlindSpot]:
        """People close tickets in their own time, so a drill does not wait for that."""
        for linked in chronicle.notices:
            notice = linked.heard.notice
            older = [spell for _, spell in linked.about if spell.predates and notice.is_open]
            if any(chronicle.attribution.would_swallow(spell, strike) for spell in older for strike in self._strikes):
                cause = f"{notice.id} in '{linked.heard.receiver}' was still open, and may have taken in the new alert."
                remedy = "Close it, or have the drill close its own with --drill-close-incidents."
                yield BlindSpot(cause, remedy, linked.heard.audiences, is_outage=False)

    def _assumptions(self) -> Iterator[str]:
        for strike in self._strikes:
            yield from strike.fault.assumptions
            yield from strike.armed.assumptions if strike.armed else ()
            if strike.shot.has_lead_in:
                yield f"What should have been so for ever was made so {spoken(LEAD_IN)} before the fault."
        yield "A fault that is owed a page is shown without what it would do to the job."
        for _, heard in self._observer.heard:
            if heard.stand_in:
                yield f"For '{heard.receiver}', {heard.stand_in}."
