"""The controls of a plan: contracted faults that should reach a desk, and so show that its silence is real."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from inspect import signature

from pagedrill.api import Cluster, Component, Injector
from pagedrill.engine.planning.node_scope import holds_at
from pagedrill.engine.planning.script import window
from pagedrill.engine.subject import Subject
from pagedrill.injectors import own_place
from pagedrill.model.errors import Unreproducible
from pagedrill.model.faults.catalogue import DOMAINS, FAULTS, HARMLESS
from pagedrill.model.faults.fault import Fault, NotApplicable
from pagedrill.model.run.plan import Control

log = logging.getLogger(__name__)

# Nearly all monitoring pages for these, so the search for a control seldom goes further.
_LIKELY = ("exporter_killed", "gpu_xid")


def sample_faults(injectors: Sequence[Injector], cluster: Cluster) -> Iterator[Fault]:
    """One fault of each injector that applies to this site, and needs no value from its wording."""
    for injector in injectors:
        try:
            signature(injector.build).bind(cluster)
        except TypeError:
            continue
        with suppress(NotApplicable, Unreproducible):
            built = injector.build(cluster)
            yield from [built] if isinstance(built, Fault) else built[:1]


class Controls:
    """The candidates for each desk, likeliest first. They are the same for every scenario of a run."""

    def __init__(self, subject: Subject, injectors: Sequence[Injector]) -> None:
        self._subject = subject
        self.injectors = injectors
        self.faults_at = lru_cache(maxsize=32)(self._faults_at)
        self.for_desk = cache(self._for_desk)

    def _for_desk(self, desk: str, channels: tuple[str, ...]) -> list[Control]:
        """In virtual time any contracted fault may be tried. Real time is only for those that are owed to this desk."""
        contract = self._subject.contract
        if not self._subject.abilities.real_time:
            return [
                Control(desk, channels, fault, window(contract, fault))
                for fault in self._faults
                if any(clause.covers or clause.handed_to == desk for clause in contract.mentioning(fault.id))
            ]
        return [
            Control(desk, channels, fault, fault.onset + 2 * (clause.deadline.watch or clause.quiet_for))
            for fault in sorted(self._faults, key=lambda fault: fault.id != "gpu_xid")
            for clause in contract.mentioning(fault.id)
            if holds_at(clause, fault.subject, self._subject.cluster.fleet)
            if clause.handed_to == desk
            or (clause.covers and desk in clause.desks and set(clause.requires) & {*channels})
        ]

    @cached_property
    def _faults(self) -> list[Fault]:
        cluster = self._subject.cluster
        # A live control goes in while the event is still there, so it strikes another node.
        if self._subject.abilities.real_time and len(cluster.fleet.parts("node")) > 1:
            cluster = cluster.elsewhere()
        return self._harmful(cluster)

    def _faults_at(self, place: Component) -> list[Fault]:
        return self._harmful(self._subject.cluster.at(place))

    def _harmful(self, cluster: Cluster) -> list[Fault]:
        faults: list[Fault] = []
        for injector in self.injectors:
            try:
                faults += sample_faults([injector], cluster)
            except Exception as error:  # it is its own scenarios that a broken injector must stop
                log.warning(
                    "An injector is not used as a control: it raises %s%s", type(error).__name__, own_place(error)
                )
        harmful = [fault for fault in faults if not fault.is_a_baseline and DOMAINS.get(fault.id) != HARMLESS]
        # A later edition leaves the first controls as they were.
        editions = {fault: kind.edition for fault, kind in FAULTS.items()}
        return sorted(harmful, key=lambda fault: (fault.id not in _LIKELY, editions.get(fault.id, 1)))
