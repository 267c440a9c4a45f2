"""The messages of one round, from which each flush takes its own."""

from collections import defaultdict
from collections.abc import Sequence

from pagedrill.targets.rehearsal.routing.flush_schedule import Flush, Posted
from pagedrill.targets.rehearsal.routing.replay import RoundResult
from pagedrill.targets.sandbox.messages import Message, group_digest
from pagedrill.vendor.routing.receivers import Integration


class NotificationMatcher:
    """A round's messages, each filed under its group if it names that, and otherwise under one of its alerts."""

    def __init__(self, seen: RoundResult, posted: Sequence[Posted]) -> None:
        self._seen = seen
        self._posted = posted
        self._filed: dict[tuple[Integration, str], list[Message]] = defaultdict(list)
        for arrival in seen.arrivals:
            message = arrival.message
            if not arrival.refusal and not message.half_written:
                label = message.group or min(message.fingerprints or message.resolved, default="")
                self._filed[arrival.entry, label].append(message)

    def take(self, flush: Flush, entry: Integration) -> Message | None:
        firing, ended = ({self._posted[index].fingerprint for index in own} for own in (flush.firing, flush.ended))
        free = {key for key in firing if key not in self._seen.suppressors}
        fitting = [
            (label, message)
            for label in (group_digest(self._seen.flushed[flush.name]), *firing, *ended)
            for message in self._filed.get((entry, label), ())
            if message.fingerprints == free or (message.truncated and message.fingerprints < free)
        ]
        if not fitting:
            return None
        label, message = min(fitting, key=lambda found: (len(found[1].resolved ^ ended), found[1].text))
        self._filed[entry, label].remove(message)
        return message

    def is_empty(self) -> bool:
        return not any(self._filed.values())
