"""Rules that watch the age of an exporter's samples, in a job that puts the time of the scrape on each."""

import re
from collections.abc import Iterable, Iterator

from pagedrill.model.faults.fault import Change, Fault
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import SURELY_MEANT, BlindRule
from pagedrill.simulation.scrape import Job
from pagedrill.vendor.rules.rule_set import RuleSet

_READS_A_TIMESTAMP = re.compile(r"\b(timestamp|tlast_over_time|lag)\s*\(", re.IGNORECASE)


def blind_to_old_samples(fault: Fault, jobs: Iterable[Job], rules: RuleSet) -> Iterator[BlindRule]:
    frozen = {each.component for each in fault.effects if isinstance(each, Change) and each.quantity == "updating"}
    for job in (job for job in jobs if frozen and job.profile.description.timestamps == "own"):
        configs = [scrape.config for instance in frozen for scrape in job.scrapes.get(instance, ())]
        if not configs or any(each.honor_timestamps for each in configs):
            continue
        place = str(configs[0].place_of("honor_timestamps"))
        for rule in rules.alerts:
            timing = (step for step in rules.upstream(rule) if _READS_A_TIMESTAMP.search(step.expression))
            read = (selector.metric for step in timing for selector in step.query.selectors)
            if metric := next((each for each in read if job.profile.readings_stored_as(each)), ""):
                text = (
                    f"{rule} reads the age of {metric}, but the job '{configs[0].name}' ({place}) replaces the "
                    "exporter's own timestamps with the time of the scrape"
                )
                remedy = "Ask for `honor_timestamps: true` in that job."
                yield BlindRule(Cause.NOT_COLLECTED, rule.name, str(rule.place), text, remedy, SURELY_MEANT, place)
