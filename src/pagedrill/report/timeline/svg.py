"""Draw a timeline. The picture carries its own colours, so that it reads the same in a page and as a file."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from xml.etree import ElementTree

from pagedrill.model.durations import HOUR, MINUTE, spoken
from pagedrill.model.run.history import Injection
from pagedrill.model.run.trace import Point
from pagedrill.report.cases import printable
from pagedrill.report.scenario_events import ScenarioEvents
from pagedrill.report.timeline.lanes import Lane, Moment, desk_lanes, moments, rule_lanes

_WIDTH, _LEFT, _RIGHT = 900, 190, 880
_ROW, _CURVE = 21, 40
_LETTER = 6.2  # a generous width for one character
_TICKS = (5, 10, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, 24 * HOUR)

_INK, _FAINT, _RULE, _SIGNAL = "#1c2430", "#5b6675", "#dfe3e9", "#2457a7"
_MOMENTS = {"injection": (_INK, "none"), "deadline": ("#b3261e", "5 3"), "repair": ("#17703a", "2 3")}
_SPANS = {"pending": ("#f6dc9c", _INK), "firing": ("#48566b", "#fff"), "quiet": ("#e6ecf5", _FAINT)}
_MARKS = {"good": "#17703a", "bad": "#b3261e", "plain": _FAINT, "over": "#17703a"}


def timeline_svg(events: ScenarioEvents) -> str:
    lines, desks = moments(events), desk_lanes(events)
    times = [events.history.observed_until, *(m.at for m in lines), *(m.at for lane in desks for m in lane.marks)]
    picture = _Picture(max(*times, 10), events.onset, events.caption)
    picture.headings(lines)
    for injection in [each for each in events.injections if each.repeats is None]:
        picture.signal(injection)
    for lane in (*rule_lanes(events, events.history.observed_until), *desks):
        picture.lane(lane)
    return picture.finished(lines)


class _Picture:
    """An SVG that is drawn from the top down. Times on its axis run from the first onset."""

    def __init__(self, end: float, onset: float, title: str) -> None:
        self._start, self._end, self._onset = -min(end / 14, 2 * MINUTE), end * 1.02, onset
        self._y = 0.0
        self._heading_ends: dict[Moment, float] = {}
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._root.attrib |= {"font-family": "system-ui, sans-serif", "font-size": "11"}
        ElementTree.SubElement(self._root, "title").text = printable(f"Timeline of {title}")
        self._add(self._root, "rect", width="100%", height="100%", fill="#fff")
        self._back, self._front = (ElementTree.SubElement(self._root, "g") for _ in range(2))

    def headings(self, lines: Sequence[Moment]) -> None:
        """Each goes in the first row that has room for it."""
        taken: list[float] = []
        for moment in lines:
            half = len(moment.label) * _LETTER / 2
            middle = min(self._x(moment.at), _WIDTH - half)
            row = next((n for n, right in enumerate(taken) if right < middle - half), len(taken))
            taken[row : row + 1] = [middle + half + 4]
            self._text(middle, 11 + 13 * row, moment.label, _MOMENTS[moment.kind][0], "middle", halo=True)
            self._heading_ends[moment] = 14 + 13 * row
        self._y = 5 + 13 * max(len(taken), 1)
        for x, kind in ((0, "pending"), (76, "firing")):
            self._add(self._back, "rect", x=x, y=3, width=14, height=9, rx=2, fill=_SPANS[kind][0])
            self._text(x + 18, 11, kind, _FAINT)

    def signal(self, injection: Injection) -> None:
        if not (trace := injection.trace):
            if first := next(iter(injection.signals), None):
                self.lane(Lane("signal", remark=f"{first.metric} {first.how}; its values were not read"))
            elif injection.uncollected:
                self.lane(Lane("signal", remark="the monitoring got none"))
            return
        top = self._y + 16
        values = [value for _, value in (*trace.points, *trace.otherwise) if value is not None] or [0]
        low, high = min(values), max(values)
        # An error rate climbs through many powers of ten.
        is_logarithmic = low > 0 and high / low > 1000
        floor = max(low, high / 1e5) if is_logarithmic else low
        label = f"{trace.metric} (log scale)" if is_logarithmic else trace.metric
        self._text(max(_LEFT, self._x(0)) + 6, self._y + 11, _cut(label, 90), _SIGNAL, halo=True)
        self._text(0, top + _CURVE / 2, "signal", _INK)
        for value, y in {floor: top + _CURVE, high: top + (_CURVE / 2 if low == high else 0)}.items():
            figure = _figure(value, high - low)
            self._text(_LEFT - 8, y + 3, f"≤ {figure}" if low < value < high else figure, _FAINT, "end")
        warp: Callable[[float], float] = math.log if is_logarithmic else float
        span = warp(high) - warp(floor)

        def scale(value: float) -> float:
            return top + _CURVE * (1 - ((warp(max(value, floor)) - warp(floor)) / span if span else 0.5))

        self._curve(trace.otherwise, scale, stroke="#9aa4b2", stroke_dasharray="2 3")
        self._curve(trace.points, scale, stroke=_SIGNAL, stroke_width=1.8)
        for start, end in _gaps(trace.points):
            if self._x(end) - self._x(start) > 60:
                self._text((self._x(start) + self._x(end)) / 2, top + _CURVE / 2 - 4, "no data", _FAINT, "middle", True)
        self._y = top + _CURVE + 8

    def _curve(self, points: Sequence[Point], scale: Callable[[float], float], **look: object) -> None:
        steps, is_drawing = [], False
        for (at, value), (until, _) in pairwise([*points, *points[-1:]]):
            if value is not None:
                y = f"{scale(value):.1f}"
                steps.append((f"V{y}" if is_drawing else f"M{self._x(at)} {y}") + f"H{self._x(until)}")
            is_drawing = value is not None
        if steps:
            self._add(self._back, "path", d="".join(steps), fill="none", **look)

    def lane(self, lane: Lane) -> None:
        top, base = self._y, self._y + 14
        self._add(self._back, "path", d=f"M0 {top}H{_RIGHT}", stroke=_RULE)
        self._text(0, base, _cut(lane.title, 29), _INK)
        labelled = set()
        for span in lane.spans:
            left, width = self._x(span.start), max(self._x(span.end) - self._x(span.start), 2)
            fill, ink = _SPANS[span.kind]
            self._add(self._back, "rect", x=left, y=top + 3, width=round(width, 1), height=15, rx=2, fill=fill)
            label = span.kind.replace("quiet", "must stay quiet")
            label += f": {lane.remark}" if lane.remark and span is lane.spans[-1] else ""
            is_clear = not any(span.start <= mark.at <= span.end for mark in lane.marks)
            if width > len(label) * _LETTER + 6 and span.kind not in labelled and is_clear:
                self._text(left + 5, base, label, ink)
                labelled.add(span.kind)
                if span is lane.spans[-1]:
                    break
        else:
            self._remark(lane, base)
        self._marks(lane, top)
        self._y += _ROW

    def _remark(self, lane: Lane, base: float) -> None:
        after = max((self._x(span.end) for span in lane.spans), default=self._x(self._onset)) + 8
        if lane.spans and after + len(lane.remark) * _LETTER > _WIDTH:
            self._text(self._x(lane.spans[-1].start) - 6, base, lane.remark, _INK, "end")
        elif lane.remark:
            self._text(min(after, _RIGHT - len(lane.remark) * _LETTER), base, _cut(lane.remark, 100), _FAINT, halo=True)

    def _marks(self, lane: Lane, top: float) -> None:
        """A label goes after its mark if there is room, or else before it, or else is left out."""
        xs = [self._x(mark.at) for mark in lane.marks]
        free = float(_LEFT - 30)
        for mark, x, following in zip(lane.marks, xs, [*xs[1:], _WIDTH + 6], strict=False):
            colour, needs = _MARKS[mark.kind], len(mark.label) * _LETTER + 8
            fill = "#fff" if mark.kind == "over" else colour
            self._add(self._front, "circle", cx=x, cy=top + 10.5, r=4, fill=fill, stroke=colour, stroke_width=1.6)
            if x + needs < following - 6:
                self._text(x + 8, top + 14, mark.label, colour, halo=True)
                x += needs
            elif x - needs > free:
                self._text(x - 8, top + 14, mark.label, colour, "end", halo=True)
            free = x + 6

    def finished(self, lines: Sequence[Moment]) -> str:
        bottom, span = self._y, self._end - self._start
        self._add(self._back, "path", d=f"M0 {bottom}H{_RIGHT}", stroke=_FAINT)
        self._text(0, bottom + 15, "from the onset", _FAINT)
        step = next((step for step in _TICKS if span / step <= 9), span / 8)
        for number in range(int((self._start - self._onset) / step), int((self._end - self._onset) / step) + 1):
            x = self._x(self._onset + number * step)
            self._add(self._back, "path", d=f"M{x} {bottom}v4", stroke=_FAINT)
            self._text(x, bottom + 15, spoken(number * step), _FAINT, "middle")
        for moment in lines:
            colour, dashes = _MOMENTS[moment.kind]
            line = f"M{self._x(moment.at)} {self._heading_ends[moment]}V{bottom}"
            self._add(self._back, "path", d=line, stroke=colour, stroke_dasharray=dashes)
        self._root.set("viewBox", f"0 0 {_WIDTH} {bottom + 20}")
        return ElementTree.tostring(self._root, encoding="unicode")

    def _x(self, at: float) -> float:
        share = (at - self._start) / (self._end - self._start)
        return round(_LEFT + min(max(share, 0), 1) * (_RIGHT - _LEFT), 1)

    def _text(self, x: float, y: float, text: str, colour: str, anchor: str = "start", halo: bool = False) -> None:
        look = {"stroke": "#fff", "stroke_width": 3, "paint_order": "stroke"} if halo else {}
        element = self._add(self._front, "text", x=round(x, 1), y=round(y, 1), fill=colour, text_anchor=anchor, **look)
        element.text = printable(text)

    @staticmethod
    def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {k.replace("_", "-"): str(v) for k, v in attributes.items()})


def _gaps(points: Sequence[Point]) -> list[tuple[float, float]]:
    gaps: list[tuple[float, float]] = []
    for (at, value), (until, _) in pairwise(points):
        if value is None:
            gaps.append((gaps.pop()[0] if gaps and gaps[-1][1] == at else at, until))
    return gaps


def _figure(value: float, spread: float) -> str:
    """With enough digits to tell the two ends of a counter apart."""
    digits = 3 + (max(int(math.log10(abs(value) / spread)), 0) if value and spread else 0)
    return f"{value:.{min(digits, 10)}g}"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
