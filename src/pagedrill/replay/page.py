"""replay.html: one file with no scripts."""

from collections import Counter, defaultdict
from zoneinfo import ZoneInfo

from pagedrill.backtest.period import DAYTIME
from pagedrill.replay.result import UNMAPPED, Outcome, Replay
from pagedrill.report.html_templates import templates_of

OUTCOMES: dict[Outcome, str] = {
    "paged_in_time": "Paged in time",
    "late": "Late",
    "missed": "Missed",
    "not_mapped": "Not mapped",
}


def replay_html(found: Replay) -> str:
    zone = ZoneInfo(found.zone)
    environment = templates_of(__package__, "pagedrill.backtest")  # for its style sheet
    environment.filters |= {"local": lambda at: f"{at.astimezone(zone):%a %Y-%m-%d %H:%M}"}
    by_fault: dict[str, Counter[Outcome]] = defaultdict(Counter)
    unmapped: dict[tuple[str, str], list[int]] = defaultdict(list)
    for each in found.incidents:
        by_fault[each.fault][each.outcome] += 1
        if each.because:
            unmapped[each.fault or each.description, each.why].append(each.line)
    return environment.get_template("replay.html").render(
        found=found,
        OUTCOMES=OUTCOMES,
        UNMAPPED=UNMAPPED,
        daytime=DAYTIME,
        lost=[each for each in found.incidents if each.outcome in ("late", "missed")],
        by_fault=sorted(by_fault.items(), key=lambda pair: (-pair[1]["missed"] - pair[1]["late"], -pair[1].total())),
        unmapped=sorted(unmapped.items(), key=lambda pair: -len(pair[1])),
    )
