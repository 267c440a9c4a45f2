"""Does the telemetry stay as fresh as promised?"""

from pagedrill.judge.blind_spots import not_observed
from pagedrill.model.durations import spoken
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Code, Finding


def stays_fresh(history: History, max_age: float) -> Finding:
    """Live it is measured. A rehearsal writes its own samples, so there it is judged from the intervals."""
    if history.unmeasured:
        return not_observed(f"The age of telemetry was not measured. {history.unmeasured}")
    if not history.feeds:
        message = "The site lists no exporter whose freshness could be judged."
        return Finding(Code.NOT_WITNESSED, message).because(Cause.NOT_STATED)
    for feed in history.feeds:
        if feed.max_age is None:
            message = f"Nothing collects the {feed.exporter} exporter: {feed.basis}."
            return Finding(Code.STALE, message, "Ask for the exporter to be scraped.").because(Cause.NOT_COLLECTED)
        if feed.shortfall:
            message = f"The {feed.exporter} exporter gives data for {feed.shortfall}."
            return Finding(Code.STALE, message, "Ask for the missing nodes to be scraped.").because(Cause.NOT_COLLECTED)
    oldest = max(history.feeds, key=lambda feed: feed.max_age or 0)
    age = f"{spoken(oldest.max_age or 0)} old ({oldest.exporter}: {oldest.basis})"
    basis, is_or_was = ("Measured", "was") if oldest.measured else ("Configuration only", "is")
    if (oldest.max_age or 0) <= max_age:
        fresh = Finding(None, f"{basis}: telemetry {is_or_was} at most {age}, within {spoken(max_age)}.")
        return _perhaps_frozen(history) or fresh
    over = f"{age}, over the {spoken(max_age)} promised"
    if oldest.assumed:
        message = f"Telemetry would get {over}, but that interval is only assumed."
        remedy = "Give the vendor's prometheus.yml, or the exporter's scrape_interval, in the site file."
        return Finding(Code.UNSUPPORTED, message, remedy).because(Cause.NOT_STATED)
    got, ask = "can get", "shorter collection and scrape intervals"
    if oldest.measured:
        got, ask = "got", "that target to be mended, or for shorter intervals"
    return Finding(Code.STALE, f"{basis}: telemetry {got} {over}.", f"Ask for {ask}.").because(Cause.TELEMETRY_TOO_OLD)


def _perhaps_frozen(history: History) -> Finding | None:
    for feed in history.feeds:
        if feed.doubt:
            return Finding(
                Code.NOT_WITNESSED,
                f"The {feed.exporter} exporter's samples are fresh, but the readings in them may be old: {feed.doubt}.",
                "Compare it with the node's own tools. Ask for that counter to be collected, or give its name under "
                "the exporter's `rename`, then run this again.",
            ).because(Cause.NOT_OBSERVED)
    return None
