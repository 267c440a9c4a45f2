"""What the server holds: when it has nothing, when a job's data was too old, and which selectors never match."""

import json
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pagedrill.backtest.period import Period, Span, merged, without
from pagedrill.backtest.reader import LONGEST_QUERY, Answer, Reader, Run
from pagedrill.model.durations import LOOKBACK, MINUTE
from pagedrill.model.selector import Matcher, Selector


@dataclass(frozen=True)
class Gap:
    """A time in which a target's newest good scrape was too old. With no `instance`, the job had no target at all."""

    job: str
    instance: str
    span: Span


def selector_text(selector: Selector) -> str:
    def text(matcher: Matcher) -> str:
        operator = (("=", "=~"), ("!=", "!~"))[matcher.negated][matcher.regex]
        name = matcher.label if matcher.label.isidentifier() else json.dumps(matcher.label, ensure_ascii=False)
        return f"{name}{operator}{json.dumps(matcher.value, ensure_ascii=False)}"

    name = selector.metric if selector.metric.replace(":", "_").isidentifier() else ""
    rest = ", ".join(text(each) for each in selector.matchers if each != Matcher("__name__", name))
    return f"{name}{{{rest}}}" if rest else name


class Telemetry:
    """`unread` gathers what the server did not answer, by the reason."""

    def __init__(self, reader: Reader, period: Period, max_age: float) -> None:
        self._reader = reader
        self._period = period
        self._max_age = max_age
        self._step = max(min(max_age // 2, MINUTE), 1)
        self._matched: dict[str, bool] = {}
        self.unread: dict[str, list[Span]] = {}

    def blank(self, span: Span) -> list[Span]:
        """The server was down, or no longer keeps that time. A series seems to last a while past its last sample."""
        answer = self._read("count(up)", self._step, span)
        missing = self._missing(answer, [run for runs in answer.runs.values() for run in runs], span)
        return merged((min(self._after_the_last_sample(start), start), end) for start, end in missing)

    def _after_the_last_sample(self, missing_from: float) -> float:
        answer = self._read("max(timestamp(up))", self._step, (missing_from - self._step, missing_from))
        return min((run.value + self._step for runs in answer.runs.values() for run in runs), default=missing_from)

    def gaps(self, jobs: Collection[str]) -> list[Gap]:
        """A target that was taken out of service has a stale marker, and is no gap."""
        span, recent = (self._period.start, self._period.end), f"up[{round(self._max_age * 1000)}ms]"
        failing = f"max by (job, instance) (max_over_time({recent})) == 0"
        unscraped = f"group by (job, instance) (up unless last_over_time({recent}))"
        gaps = [
            Gap(dict(series).get("job", ""), dict(series).get("instance", "?"), each)
            for series, runs in self._read(f"{failing} or {unscraped}", self._step, span).runs.items()
            for each in self._period.within(self._spans(runs))
        ]
        answer = self._read(f"group by (job) (up or last_over_time({recent}))", self._step, span)
        seen = {dict(series).get("job", ""): runs for series, runs in answer.runs.items()}
        gaps += [Gap(job, "", each) for job in jobs for each in self._missing(answer, seen.get(job, []), span)]
        return sorted(gaps, key=lambda gap: (gap.span, gap.job, gap.instance))

    def ever_matches(self, selector: Selector) -> bool:
        """One that could not be looked for throughout is given the benefit of the doubt."""
        if (text := selector_text(selector)) not in self._matched:
            self._matched[text] = self._look_for(text)
        return self._matched[text]

    def _look_for(self, text: str) -> bool:
        """From the end backwards, and briefly at first, as most are found at once."""
        end, length = math.floor(self._period.end), float(LOOKBACK)
        while end > self._period.start:
            answer = self._read(f"count(last_over_time({text}[{math.ceil(length)}s]))", 1, (end, end + 1))
            if answer.runs or answer.unread:
                return True
            end -= math.ceil(length)
            length = min(4 * LONGEST_QUERY, length * 12, max(end - self._period.start, 1))
        return False

    def _read(self, expression: str, step: float, span: Span) -> Answer:
        answer = self._reader.read(lambda start, last: expression, step, span)
        for why, spans in answer.unread.items():
            self.unread.setdefault(why, []).extend(spans)
        return answer

    def _spans(self, runs: Iterable[Run]) -> list[Span]:
        return [(run.first * self._step, run.end * self._step) for run in runs]

    def _missing(self, answer: Answer, runs: list[Run], span: Span) -> list[Span]:
        asked = math.ceil(span[0] / self._step) * self._step, span[1]
        return list(without([asked], [*self._spans(runs), *(s for own in answer.unread.values() for s in own)]))
