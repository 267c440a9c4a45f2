"""Rules that may notice a fault on the real site, through a metric that is not simulated here.

The metric must be one that can exist there, and it must be about that fault. Any other rule changes no verdict.
"""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from functools import cache, partial

from pagedrill.model.config.site import Site
from pagedrill.model.faults.catalogue import CARDINALITY_BURST
from pagedrill.model.faults.fault import Fault
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import BlindRule
from pagedrill.model.selector import Selector
from pagedrill.simulation.exporters.gaps import gaps_in, may_have_gaps
from pagedrill.simulation.exporters.profile import Profile, Unsimulated
from pagedrill.simulation.exporters.topics import is_about
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.simulation.unstated_hardware import part_in_doubt
from pagedrill.targets.sandbox.fidelity import undecidable
from pagedrill.vendor.rules.rule_set import Rule, RuleSet

_A_SLIP = 0.92  # as alike as two names are that differ by a letter or two
_SAY_WHERE = ("__name__", "job", "instance")
_BUILT_IN = ("up", "ALERTS", "ALERTS_FOR_STATE")
_CAPTURE = "a capture of its /metrics, with what shows the fault under `series`"


class UnsimulatedRules:
    """Finds those rules for a fault. `scraped_jobs` are the names of the jobs in the vendor's scrape config."""

    def __init__(
        self, rules: RuleSet, profiles: Sequence[Profile], site: Site, scraped_jobs: Collection[str], fleet: Fleet
    ) -> None:
        self._fleet = fleet
        self._rules = rules
        self._profiles = profiles
        self._list_is_assumed = "exporters" in site.assumed
        self._unlisted_jobs = sorted(set(scraped_jobs) - {profile.job for profile in profiles})
        self._real = cache(lambda metric: {each: gap for each in profiles if (gap := each.unsimulated(metric))})
        self._is_wrong = cache(self._is_a_wrong_name)
        self._in_doubt = cache(lambda metric: [each for each in profiles if may_have_gaps(each, metric)])
        self._undecidable = cache(partial(undecidable, rules=rules, profiles=profiles))

    def meant_for(
        self, fault: Fault, telemetry: Telemetry, changed: Collection[str], fired: Collection[Rule]
    ) -> Iterator[BlindRule]:
        """Each comes with what would settle it. `changed` are the simulated metrics that show the fault."""
        for rule in self._rules.alerts if not fault.alerts else ():
            selectors = self._rules.scraped(rule) if rule not in fired else []
            blind = partial(BlindRule, Cause.NOT_SIMULATED, rule.name, str(rule.place))
            for selector in selectors:
                for gap in self._gaps(rule, selector, fault, telemetry):
                    text = f"{rule} reads {selector.metric}, which may show {fault.summary} but {gap.cause}"
                    yield blind(text, gap.remedy)
            if not any(selector.metric in changed for selector in selectors):
                continue
            if why := self._undecidable(rule):
                text = f"{rule} cannot be simulated faithfully: {why}"
                yield blind(text, "Ask for it, and state it in the site file.")
            if fault.subject and (unstated := part_in_doubt(rule, self._rules, fault.subject, self._fleet)):
                yield blind(f"{rule} may be right: {unstated}", "State the nodes' real hardware there.")

    def _gaps(self, rule: Rule, selector: Selector, fault: Fault, telemetry: Telemetry) -> Iterator[Unsimulated]:
        metric = selector.metric
        if not metric or metric in _BUILT_IN:
            return
        real, in_doubt = self._real(metric), self._in_doubt(metric)
        if not (real or in_doubt) and telemetry.could_serve(metric):
            return
        names = [metric, *(m.value for m in selector.matchers if m.label not in _SAY_WHERE and not m.negated)]
        struck = fault.subject.name if fault.subject and fault.subject.kind == "exporter" else ""
        for profile in (each for each in in_doubt if struck in ("", each.name)):
            yield from gaps_in(profile, selector, rule.name, fault, self._fleet)
        for profile, gap in real.items():
            is_captured = metric in profile.metrics
            if struck not in ("", profile.name) or (telemetry.why_unsimulated(metric) is None and not is_captured):
                continue
            # Every series of an exporter goes away with it.
            is_missed = bool(struck) and selector.absence == "asked" and not is_captured
            if is_missed or is_about(fault, *names, profile.description.about):
                yield gap
        # Prometheus's own metrics show a flood of series, and no other fault of one exporter.
        if not (real or (struck and fault.id != CARDINALITY_BURST) or telemetry.could_serve(metric)):
            for gap in self._elsewhere(selector, fault):
                if is_about(fault, *names, rule.name) and not self._is_wrong(metric):
                    yield gap

    def _elsewhere(self, selector: Selector, fault: Fault) -> Iterator[Unsimulated]:
        """Where a name that no listed exporter is known to have could still come from."""
        for profile in self._profiles:
            if key := profile.unnamed(fault):
                cause = f"has no standard name, and may be the site's own for what the {profile.name} exporter serves"
                yield Unsimulated(cause, f"Give the site's name for that series under {key}.")
        jobs = [m for m in selector.matchers if m.label == "job" and not m.negated]
        for job in self._unlisted_jobs:
            if selector.metric.split("_")[0].lower() in job.lower() or (jobs and selector.allows("job", job)):
                cause = f"is not simulated, as the site lists no exporter for the scrape job '{job}'"
                yield Unsimulated(cause, f"List it under `exporters`: by its name, or as {_CAPTURE}.")
        if self._list_is_assumed:
            yield Unsimulated(
                "is not simulated, and the list of exporters is only assumed",
                f"If an exporter gives it, list that as {_CAPTURE}. Then remove `exporters` from `assumed`.",
            )

    def _is_a_wrong_name(self, metric: str) -> bool:
        """Whether the name claims to be of a listed exporter that does not have it, or is a slip for one of those."""
        served = [name for profile in self._profiles for name in profile.metrics]
        claimed = any(profile.claims(metric) for profile in self._profiles)
        return claimed or bool(get_close_matches(metric, served, 1, _A_SLIP))
