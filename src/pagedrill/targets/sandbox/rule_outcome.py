"""What became of one rule over a timeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pagedrill.model.durations import DAY, HOUR
from pagedrill.model.faults.fleet_state import Floats
from pagedrill.vendor.rules.rule_set import Rule

ALERTS = "ALERTS"

LONGEST_HISTORY = 8 * DAY  # how far back the healthy fleet is simulated
LONGEST_WATCH = 25 * HOUR  # how long a rehearsal waits for a pending alert

LabelSet = frozenset[tuple[str, str]]
Result = dict[LabelSet, dict[int, float]]  # each series' values, by the index of the time asked for


@dataclass(frozen=True)
class Episode:
    """One alert firing without a break. One that starts before zero was already firing on the healthy fleet."""

    labels: dict[str, str]
    annotations: dict[str, str]
    start: float
    end: float | None = None

    def is_firing(self, at: float) -> bool:
        return (self.start < 0 or self.start <= at) and (self.end is None or self.end > at)


@dataclass
class Outcome:
    """What one rule did over a timeline.

    `true` holds the expression's results at each of `times`; `errors` holds why an evaluation gave none.
    A recording rule's results are dropped once other rules can read them.
    """

    times: Floats
    true: Result = field(default_factory=dict)
    errors: dict[float, str] = field(default_factory=dict)
    episodes: list[Episode] = field(default_factory=list)
    active: list[Episode] | None = None  # pending or firing, if some rule reads that
    unsettled: bool = False  # it reads ALERTS, and kept changing what it read
    firing: Result | None = None  # where Grafana's states say so, and not `for` alone
    early: set[float] = field(default_factory=set)  # the starts of episodes that only an older Grafana would have
    doubt: str = ""  # why Grafana may have done otherwise
    recorded_nothing: bool = False

    def runs(self, series: LabelSet) -> list[tuple[float, float]]:
        """The first and last evaluation of each stretch in which a series was in the result."""
        steps = self.true[series]
        firsts = sorted(step for step in steps if step - 1 not in steps)
        lasts = sorted(step for step in steps if step + 1 not in steps)
        return [(float(self.times[first]), float(self.times[last])) for first, last in zip(firsts, lasts, strict=True)]

    def fail_at(self, step: int, error: str) -> None:
        """A failed evaluation yields nothing at all."""
        self.errors[float(self.times[step])] = error
        for series, values in list(self.true.items()):
            values.pop(step, None)
            if not values:
                del self.true[series]

    def present_at(self, step: int) -> set[LabelSet]:
        return {series for series, values in self.true.items() if step in values}


Outcomes = Mapping[Rule, Outcome]


def state_labels(rule: Rule, alert: Mapping[str, str], state: str) -> dict[str, str]:
    """Where a label's template expands to nothing, Prometheus leaves the template itself in this series."""
    unexpanded = {name: value for name, value in rule.labels.items() if value and not rule.group.vmalert}
    return {**unexpanded, **alert, "__name__": ALERTS, "alertstate": state}
