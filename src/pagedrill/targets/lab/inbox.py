"""The lab's capture of each receiver, read as a live source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pagedrill.binaries.process import Running
from pagedrill.clients.alertmanager_api import AlertmanagerApi, HeldAlert
from pagedrill.model.errors import Unavailable
from pagedrill.model.run.history import Audience
from pagedrill.model.run.notices import Mention, Notice
from pagedrill.targets.live.lab_knowledge import LabKnowledge
from pagedrill.targets.live.observe.stack import ReceivedNotice
from pagedrill.targets.sandbox.capture import Arrival, Capture
from pagedrill.vendor.routing.desks import Desks
from pagedrill.vendor.routing.receivers import Integration


@dataclass(eq=False)
class CaptureInbox:
    """The captured notifications. Like a real pager, it opens one incident for a group, silent on what joins it."""

    capture: Capture
    desks: Desks
    api: AlertmanagerApi
    lab: LabKnowledge
    audiences: Sequence[Audience]
    programs: Sequence[Running]
    poll = 0.5
    refused = 0

    def __post_init__(self) -> None:
        self._taken = 0
        self._alerts: dict[str, HeldAlert] = {}
        self._heard: list[tuple[Integration, list[str], ReceivedNotice]] = []
        self._open: dict[tuple[Integration, str], list[int]] = {}

    def read(self, since: float) -> list[ReceivedNotice]:
        for program in self.programs:
            program.check()  # now, and not when the scenario ends, which may be in hours
        if self.capture.unreadable:
            raise Unavailable("Alertmanager sent a notification that could not be read.")
        for arrival in self.capture.arrivals[self._taken :]:
            if not arrival.message.fingerprints <= self._alerts.keys():
                self._alerts |= {alert.fingerprint: alert for alert in self.api.alerts()}
            self._take(arrival)
            self._taken += 1
        return [heard for _, _, heard in self._heard]

    def close(self, notice: Notice) -> None:
        """Its incidents end with the lab."""

    def _take(self, arrival: Arrival) -> None:
        entry, message = arrival.entry, arrival.message
        incident = entry, message.incident
        if message.incident and not message.fingerprints:
            self._clear(self._open.pop(incident, []), None, arrival.at)
        elif not message.incident:
            own = [number for number, (other, _, _) in enumerate(self._heard) if other is entry]
            self._clear(own, message.resolved, arrival.at)
        earlier = self._open.get(incident, []) if message.incident else []
        news = sorted(message.fingerprints - {key for number in earlier for key in self._heard[number][1]})
        if not news:
            return
        alerts = [self._alerts.get(key) for key in news]
        mentions = [Mention(alert.labels, alert.annotations) if alert else Mention() for alert in alerts]
        notice = Notice(str(len(self._heard)), arrival.at, arrival.at, message.text, mentions)
        if earlier:
            notice = replace(notice, told_at=None, untold=f"it joined an incident already open in {entry.kind}")
        if message.incident:
            self._open[incident] = [*earlier, len(self._heard)]
        heard = ReceivedNotice(
            notice,
            entry.receiver,
            entry.kind,
            self.desks.reached(entry, message.destinations, message.low_urgency),
            self.lab.route_to(entry.receiver),
            "merged",
            entry.stand_in,
            entry.text_is_faithful,
            arrival.holds_prompt,
        )
        self._heard.append((entry, news, heard))

    def _clear(self, numbers: list[int], resolved: frozenset[str] | None, at: float) -> None:
        for number in numbers:
            entry, keys, heard = self._heard[number]
            mentions = [
                replace(each, cleared_at=each.cleared_at or at) if resolved is None or key in resolved else each
                for key, each in zip(keys, heard.notice.mentions, strict=True)
            ]
            self._heard[number] = entry, keys, replace(heard, notice=replace(heard.notice, mentions=mentions))
