"""Where an alert about a live fault could have been waiting, or have gone, without the drill seeing it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unwatched:
    """Why a `pending` alert would not have shown, and why the `route` of one that fired is not known.

    `pagers` are the desks that it may have paged, and that no source hears.
    """

    pending: str = ""
    route: str = ""
    pagers: tuple[str, ...] = ()
