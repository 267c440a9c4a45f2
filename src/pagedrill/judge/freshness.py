"""Does the telemetry stay as fresh as promised?"""

from pagedrill.model.durations import spoken
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding


def stays_fresh(history: History, max_age: float) -> Finding:
    """Live it is measured. A rehearsal writes its own samples, so there it is judged from the intervals."""
    if history.unmeasured:
        return Finding(Code.SOURCE_UNAVAILABLE, f"The age of telemetry was not measured. {history.unmeasured}")
    if not history.feeds:
        return Finding(Code.NOT_WITNESSED, "The site lists no exporter whose freshness could be judged.")
    for feed in history.feeds:
        if feed.max_age is None:
            message = f"Nothing collects the {feed.exporter} exporter: {feed.basis}."
            return Finding(Code.STALE, message, "Ask for the exporter to be scraped.")
        if feed.shortfall:
            message = f"The {feed.exporter} exporter gives data for {feed.shortfall}."
            return Finding(Code.STALE, message, "Ask for the missing nodes to be scraped.")
    oldest = max(history.feeds, key=lambda feed: feed.max_age or 0)
    age = f"{spoken(oldest.max_age or 0)} old ({oldest.exporter}: {oldest.basis})"
    if history.is_live:
        if (oldest.max_age or 0) <= max_age:
            measured = Finding(None, f"Measured: telemetry was at most {age}, within {spoken(max_age)}.")
            return _perhaps_frozen(history) or measured
        message = f"Measured: telemetry got {age}, over the {spoken(max_age)} promised."
        if not oldest.assumed:
            return Finding(Code.STALE, message, "Ask for that target to be mended, or for shorter intervals.")
    if (oldest.max_age or 0) <= max_age:
        return Finding(None, f"Configuration only: telemetry is at most {age}, within {spoken(max_age)}.")
    if oldest.assumed:
        return Finding(
            Code.UNSUPPORTED,
            f"Telemetry would get {age}, over the {spoken(max_age)} promised, but that interval is only assumed.",
            "Give the vendor's prometheus.yml, or the exporter's scrape_interval, in the site file.",
        )
    message = f"Configuration only: telemetry can get {age}, over the {spoken(max_age)} promised."
    return Finding(Code.STALE, message, "Ask for shorter collection and scrape intervals.")


def _perhaps_frozen(history: History) -> Finding | None:
    for feed in history.feeds:
        if feed.doubt:
            return Finding(
                Code.NOT_WITNESSED,
                f"The {feed.exporter} exporter's samples are fresh, but the readings in them may be old: {feed.doubt}.",
                "Compare it with the node's own tools. Ask for that counter to be collected, or give its name under "
                "the exporter's `rename`, then run this again.",
            )
    return None
