"""What a live drill could not see, or could not account for. Neither a silence nor an accusation may rest on it."""

from collections.abc import Collection

from pagedrill.model.durations import spoken
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding


def not_observed(message: str, remedy: str = "") -> Finding:
    return Finding(Code.SOURCE_UNAVAILABLE, message, remedy, cause=Cause.NOT_OBSERVED)


def clouded(history: History, desk: str, channels: Collection[str]) -> Finding | None:
    """Why it cannot be said that the desk got nothing else, if there is a reason."""
    return unheard(history, desk, channels) or unattributed(history, desk, channels)


def unheard(history: History, desk: str, channels: Collection[str], outages_only: bool = False) -> Finding | None:
    for spot in history.blind_spots:
        if (spot.is_outage or not outages_only) and (not spot.audiences or spot.reaches(desk, channels)):
            return not_observed(spot.cause, spot.remedy)
    return None


def pending_unwatched(history: History, index: int, desk: str) -> Finding | None:
    if not (cause := history.injections[index].unwatched.pending):
        return None
    return not_observed(
        f"The {desk} desk stayed quiet, but an alert could have been pending unseen, because {cause}.",
        "Give, under staging.prometheus, an API that lists all the rules and their alerts.",
    )


def route_unwatched(history: History, index: int, desk: str) -> Finding | None:
    if not (cause := history.injections[index].unwatched.route):
        return None
    return not_observed(
        f"The {desk} desk stayed quiet, but a page could have been waiting, muted or silenced unseen: {cause}.",
        "Give staging.alertmanager, and say under `receivers` whom each of its receivers reaches.",
    )


def unheard_pager(history: History, index: int, expected: Collection[str]) -> Finding | None:
    for desk in history.injections[index].unwatched.pagers:
        if desk not in expected:
            return not_observed(
                f"The {desk} desk may have been paged too, and no source shows whether it was.",
                f"Add one under staging.sources, with desk: {desk} and as: page; or give staging.alertmanager, and "
                "say under `receivers` whom each of its receivers reaches.",
            )
    return None


def unattributed(history: History, desk: str, channels: Collection[str]) -> Finding | None:
    reached = [(history.alerts[n], d) for d in history.deliveries if d.reaches(desk, channels) for n in d.alerts]
    for alert, delivery in reached:
        if alert.doubt:
            return Finding(
                Code.UNATTRIBUTED,
                f"{alert.name} reached the {desk} desk through '{delivery.receiver}' at {spoken(delivery.at)}, and "
                f"can be neither put down to the drill nor ruled out: {alert.doubt}.",
                "If the drill causes it, list it under staging.alert_names. If not, run this again.",
            ).because(Cause.OTHER_INCIDENT, alert, delivery)
    return None
