"""Read the trace, load the site, run the replay, and write its two files."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from pagedrill.backtest.period import zone_of
from pagedrill.engine.subject import Subject
from pagedrill.files.out_folder import write_out
from pagedrill.model.errors import DrillError, InputErrors, Unreproducible
from pagedrill.replay.page import replay_html
from pagedrill.replay.replayer import Replayer
from pagedrill.replay.result import Replay
from pagedrill.replay.times import Order, TimeReader
from pagedrill.replay.trace import PUBLIC, read_trace
from pagedrill.report.cases import printable
from pagedrill.report.redaction import Redaction

_SAYS_EVERY = 5  # seconds


def run_replay(
    site_file: Path, trace_file: Path | None, zone: str, dates: str, out: Path, say: Callable[[str], None]
) -> Replay:
    """What can be wrong with the options and the trace shows before the long work begins."""
    orders: dict[str, Order | None] = {"": None, **{order: order for order in get_args(Order)}}
    if dates not in orders:
        raise DrillError("--dates: write day-first or month-first")
    where = zone_of(zone)
    try:
        trace = read_trace(trace_file or PUBLIC, TimeReader(where, orders[dates]))
    except InputErrors as unread:
        rows = "\n".join(printable(str(error)) for error in unread.errors)
        raise DrillError(f"nothing was replayed, because these rows cannot be read:\n{rows}") from None
    write_out(out, {})
    subject = Subject(site_file, say=say)
    subject.progress.begin("The replay", 0, 0)
    names = [*subject.contract.desks, *subject.site.receivers]
    redacted = Redaction(subject.secrets, [site_file.parent, out], names)
    try:
        found = redacted(Replayer(subject, trace, where, _now_and_then(say)).run())
    except Unreproducible as error:
        raise DrillError(redacted(str(error))) from None
    as_json = TypeAdapter(Replay).dump_json(found, indent=1)
    write_out(out, {"replay.json": as_json + b"\n", "replay.html": replay_html(found).encode()})
    return found


def _now_and_then(say: Callable[[str], None]) -> Callable[[str], None]:
    said_at = time.monotonic()

    def seldom(text: str) -> None:
        nonlocal said_at
        if time.monotonic() - said_at >= _SAYS_EVERY:
            said_at = time.monotonic()
            say(text)

    return seldom
