"""Which alerts is a notice about? Those that no server showed become episodes of their own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pagedrill.model.run.notices import Mention
from pagedrill.targets.live.observe.alert_tracker import Key, LiveEpisode, agree
from pagedrill.targets.live.observe.identifiers import as_text, holds, places_in
from pagedrill.targets.live.observe.stack import Inbox, ReceivedNotice

_CLOCK_TOLERANCE = 60


@dataclass(frozen=True)
class Linked:
    """A notice, and the alerts that it is about."""

    inbox: Inbox
    heard: ReceivedNotice
    about: Sequence[tuple[Mention, LiveEpisode]]


class Linker:
    """Links notices to alerts. One can come between two polls, so its alert may be first seen up to `slack` later."""

    def __init__(self, episodes: Sequence[LiveEpisode], our_words: Collection[str], since: float, slack: float) -> None:
        self._fired = [episode for episode in episodes if episode.fired_at is not None]
        self._by_labels: dict[Key, list[LiveEpisode]] = {}
        for episode in self._fired:
            self._by_labels.setdefault(frozenset(episode.labels.items()), []).append(episode)
        self._our_words = our_words
        self._since = since
        self._slack = slack
        self._unlisted: dict[Key, list[LiveEpisode]] = {}

    @property
    def unlisted(self) -> list[LiveEpisode]:
        return [episode for episodes in self._unlisted.values() for episode in episodes]

    def link(self, inbox: Inbox, heard: ReceivedNotice) -> Linked:
        about = [
            (mention, episode)
            for mention in heard.notice.mentions
            for episode in self._seen(mention, heard) or [self._stand_in(mention, heard)]
        ]
        return Linked(inbox, heard, about)

    def _seen(self, mention: Mention, heard: ReceivedNotice) -> list[LiveEpisode]:
        notice = heard.notice
        # The text of a notice about several alerts could lend one of them another's host.
        own = as_text(mention.labels, mention.annotations)
        text = own if len(notice.mentions) > 1 and mention.labels else f"{own}\n{notice.text}"
        latest: dict[Key, LiveEpisode] = {}
        for episode in self._by_labels.get(frozenset(mention.labels.items())) or self._fired:
            in_time = episode.predates or episode.began <= notice.opened_at + notice.margin + self._slack
            if in_time and (episode.predates or notice.opened_at + notice.margin >= self._since):
                named = mention.labels["alertname"] == episode.name if "alertname" in mention.labels else None
                if (holds(text, [episode.name]) if named is None else named) and self._fits(episode, mention, text):
                    latest[frozenset(episode.labels.items())] = episode
        return list(latest.values())

    def _fits(self, episode: LiveEpisode, mention: Mention, text: str) -> bool:
        """The same name is not enough: that rule can fire for any host."""
        if not agree(mention.labels, episode.labels):
            return False
        if episode.labels.keys() <= mention.labels.keys():
            return True
        ours = [word for word in self._our_words if holds(as_text(episode.labels), [word])]
        hosts = ours or [value.split(":")[0] for value in places_in(episode.labels).values()]
        return holds(text, hosts) if hosts else not places_in(mention.labels)

    def _stand_in(self, mention: Mention, heard: ReceivedNotice) -> LiveEpisode:
        notice = heard.notice
        labels = dict(mention.labels)
        annotations = dict(mention.annotations)
        if len(notice.mentions) == 1 and not annotations:
            annotations = {"text": notice.text}
        key = frozenset(labels.items() if "alertname" in labels else {"text": notice.text, **labels}.items())
        episodes = self._unlisted.setdefault(key, [])
        if not episodes or (episodes[-1].ended or notice.opened_at) < notice.opened_at:
            # A group is sent whole, with its old alerts, whenever a new one joins it.
            started = (mention.started_at or notice.opened_at) + _CLOCK_TOLERANCE
            predates = min(notice.opened_at + notice.margin, started) < self._since
            episodes.append(LiveEpisode(labels, annotations, notice.opened_at, predates, fired_at=notice.opened_at))
        episodes[-1].ended = episodes[-1].ended or mention.cleared_at
        return episodes[-1]
