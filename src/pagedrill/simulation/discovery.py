"""The targets that stand for each instance of an exporter: listed in the vendor's files, or as discovery would give."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pagedrill.model.durations import spoken
from pagedrill.model.errors import InputError, Place
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.simulation.endpoints import Endpoint
from pagedrill.simulation.exporters.profile import Profile, facts_of
from pagedrill.simulation.hosts import ABOUT_A_HOST, known_names, node_of, targets_for
from pagedrill.simulation.made_up_targets import address_of, operators_labels, other_addresses, pod_labels
from pagedrill.simulation.target_scrape import Scrape
from pagedrill.vendor.operator.monitors import META
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.scraping.scrape_configs import PARAM, ScrapeConfig, Target
from pagedrill.vendor.scraping.target_lists import ADDRESS, SAVE_THE_TARGETS, Discovery, split_address
from pagedrill.vendor.scraping.target_relabelling import Relabelled, relabel_target

_SHORTEST_INTERVAL = 0.1


@dataclass(frozen=True)
class SiteFacts:
    """`others_ports` are those of the other exporters in the same job."""

    on_kubernetes: bool = False
    others_ports: Collection[str] = ()
    names_are_guessed: bool = False


class TargetFinder:
    """`is_shown` is false if no file shows how the job is scraped, so that the usual way is played."""

    def __init__(self, profile: Profile, config: PrometheusConfig, fleet: Fleet, site: SiteFacts) -> None:
        self._profile = profile
        self._config = config
        self._fleet = fleet
        self._site = site
        self._configs = config.scrapes_of(profile.job)
        self.doubts: dict[str, None] = {}
        self.discovered_by: dict[Discovery, None] = {}
        self.is_shown = bool(self._configs) or config.lists_every_job
        self._listed = targets_for(profile, config, site.others_ports)
        names = known_names({node.node: node.facts for node in fleet.parts("node")})
        self._by_node: dict[str, list[Target]] = {}
        for target in self._listed:
            self._by_node.setdefault(
                "" if profile.description.runs == "cluster" else node_of(target, names), []
            ).append(target)
        self._elsewhere: dict[tuple[str, ...], list[Target]] = {}
        for target in (each for scrape in config.scrapes if scrape not in self._configs for each in scrape.listed):
            self._elsewhere.setdefault(_machine(target), []).append(target)
        self._played: list[Target] = []
        self.instances: list[Component] = []
        self.scrapes: dict[Component, list[Scrape]] = {}
        self._asked: dict[tuple[str, ...], str] = {}
        for instance in profile.instances(fleet):
            targets = self._targets(instance)
            self._played += targets
            # A page may name the exporter by its port.
            if targets and targets[0].listed and profile.description.runs != "bmc":
                port = split_address(targets[0].address)[1] or profile.port
                instance = replace(instance, facts={**instance.facts, "port": port})
            self.instances.append(instance)
            self.scrapes[instance] = [self._scrape(t, instance) for t in targets] or [self._unscraped(instance)]
        if profile.name == "dcgm" and not fleet.prefix:
            self._note_unplayed(self._by_node.get("", []))

    def _note_unplayed(self, others: list[Target]) -> None:
        """Where the list has more GPU nodes than the site, the rest must be scraped as the played ones are."""
        played = {(scrape.config, scrape.interval) for scrapes in self.scrapes.values() for scrape in scrapes}
        odd = (each for each in others if each.lost or (each.config, each.interval) not in played)
        if not all(each.lost for each in others) and (target := next(odd, None)):
            self._doubt(
                f"The target at {target.place} is not scraped as the others are, and is none of the "
                f"{len(self.instances)} nodes that are played. State the real number under fleet.nodes."
            )

    def labels(self, instance: Component) -> dict[str, str]:
        return dict(self.scrapes[instance][0].labels)

    @property
    def unplayed(self) -> list[Target]:
        """The job's other targets, such as login nodes."""
        played = {(target.address, *target.labels.items()) for target in self._played}
        return [each for each in self._listed if not each.lost and (each.address, *each.labels.items()) not in played]

    def may_have(self, label: str) -> bool:
        """Whether the real targets could have a label that the vendor's files do not show."""
        return any(target.may_have(label) for target in self._played)

    def _doubt(self, *texts: str) -> None:
        self.doubts.update(dict.fromkeys(filter(None, texts)))

    def _targets(self, instance: Component) -> list[Target]:
        if not self.is_shown:
            return [self._as_usual(instance)]
        if self._fleet.prefix:
            return self._as_a_spare(instance)
        listed = self._by_node.get(instance.node, [])
        if kept := self._likeliest([target for target in listed if not target.lost]):
            if not instance.node:
                self._compare(kept)
                kept = [target for target in kept if target.address == kept[0].address]
            twins = (twin for twin in self._elsewhere.get(_machine(kept[0]), ()) if not twin.lost)
            kept += filter(Endpoint(self._profile, kept[0]).is_the_same_as, twins)
            return list({(each.config, *_request(each), *each.labels.items()): each for each in kept}.values())
        found = [
            self._discovered(instance, scrape, each) for scrape in self._configs for each in scrape.targets.discoveries
        ]
        if kept := self._likeliest([target for target in found if not target.lost]):
            self._compare(kept)
        first_on_each_path = {target.path: target for target in reversed(kept)}
        return list(first_on_each_path.values()) or (listed or found)[:1]

    def _likeliest(self, targets: list[Target]) -> list[Target]:
        """Those on the exporter's own port and path, if there are any."""

        def rank(target: Target) -> tuple[bool, bool]:
            port = target.discovery.port if target.discovery else split_address(target.address)[1]
            return Endpoint(self._profile, target).serves_at_its_path(), port in (self._profile.port, "")

        best = max(map(rank, targets)) if len(targets) > 1 else None
        return [target for target in targets if not best or rank(target) == best]

    def _compare(self, targets: list[Target]) -> None:
        """Only the first is played."""

        def treatment(target: Target) -> object:
            config = target.config
            return target.interval, config.metric_relabels, config.honor_labels, config.honor_timestamps, config.limits

        first = targets[0]
        others = (each for each in targets if first.discovery or each.address != first.address)
        if other := next((each for each in others if treatment(each) != treatment(first)), None):
            self._doubt(
                f"The job '{self._profile.job}' is scraped in one way at {first.place} and in another at "
                f"{other.place}, and only the first is played. Ask for one way, or {SAVE_THE_TARGETS}."
            )

    def _discovered(self, instance: Component, scrape: ScrapeConfig, discovery: Discovery) -> Target:
        profile = self._profile
        is_a_pod = discovery.finds_pods or (self._site.on_kubernetes and bool(profile.description.pod))
        made_up = pod_labels(profile, instance, self._fleet) if is_a_pod else {}
        address = made_up.pop(ADDRESS, "") or address_of(profile, instance, self._fleet)
        if discovery.likely_jobs:
            made_up[f"{META}service_name"] = profile.job
        given = self._from_the_site(instance) if discovery.gives_any_label else {}
        guessed = made_up.keys() - discovery.labels.keys()

        def relabelled(address: str, guessed: Collection[str]) -> Relabelled:
            labels = scrape.with_defaults({**given, **made_up, **discovery.labels, ADDRESS: address})
            return relabel_target(labels, scrape.relabels, discovery.may_give, guessed)

        result = relabelled(address, guessed)
        if rule := result.dropped_by:
            # The address is ours, so its being dropped counts only if that of any usual form would be too.
            others = other_addresses(profile, instance)
            is_about_names = bool(re.search("[a-zA-Z]{2}", rule.regex)) and not self._site.names_are_guessed
            if not is_about_names or any(not relabelled(other, guessed).dropped_by for other in others):
                result = relabelled(address, {*guessed, ADDRESS})
        if "job" in result.unknown or scrape.job_from(discovery) is None:
            result.labels["job"] = profile.job
        return Target(scrape, result, discovery=discovery)

    def _as_a_spare(self, instance: Component) -> list[Target]:
        """A spare node is in no list. It is scraped as the real ones are, with the labels that they all have."""
        listed = [target for target in self._listed if not target.lost and target.listed]
        sources = [(s, each) for s in self._configs if not s.unused for each in s.targets.discoveries]
        if listed and not sources:
            first, *others = [target.listed.labels for target in listed if target.listed]
            shared = {name: value for name, value in first.items() if all(o.get(name) == value for o in others)}
            # It must never pass for a real node or rack, even where there is only one.
            for name in first if instance.node else ():
                if name == "rack":
                    shared[name] = facts_of(instance, self._fleet)["rack"]
                elif ABOUT_A_HOST.fullmatch(name) or name == f"{PARAM}target":
                    shared[name] = instance.node
            sources = [(listed[0].config, Discovery("", listed[0].place, labels=shared))]
        unfiltered = [(replace(s, relabels=tuple(r for r in s.relabels if not r.is_a_filter)), d) for s, d in sources]
        return [self._discovered(instance, *source) for source in unfiltered[:1]]

    def _as_usual(self, instance: Component) -> Target:
        """A pod gets the Prometheus Operator's labels."""
        profile, config = self._profile, self._config
        place, honors = Place(config.path or Path(), 0), profile.description.honor_labels
        scrape = ScrapeConfig(
            profile.job, place, config.scrape_interval, timeout=config.scrape_interval, honor_labels=honors
        )
        labels = {ADDRESS: address_of(profile, instance, self._fleet)}
        if self._site.on_kubernetes and profile.description.pod:
            labels = operators_labels(profile, instance, self._fleet)
        return Target(scrape, Relabelled(scrape.with_defaults(labels)))

    def _scrape(self, target: Target, instance: Component) -> Scrape:
        profile, given = self._profile, self._from_the_site(instance)
        labels = {name: value for name, value in (target.labels | given).items() if value}
        scrape = Scrape(target.config, labels, profile.settings.scrape_interval or target.interval)
        if scrape.interval < _SHORTEST_INTERVAL and not target.lost:
            cause = f"a drill plays no scrape interval below {_SHORTEST_INTERVAL}s; ask whether ms was meant"
            raise InputError(target.config.place_of("scrape_interval"), cause)
        if target.lost:
            shown = f" of {instance.node}" if instance.node and target.relabelled.dropped_by else ""
            return replace(scrape, outage="unscraped", cause=target.lost + shown)
        if not (target.listed or target.discovery):
            return scrape
        self._doubt(*target.config.doubts, *self._doubts_about(target, given))
        if target.discovery and not target.discovery.doubt:
            self.discovered_by[target.discovery] = None
        first = self._asked.setdefault(_request(target), instance.node)
        endpoint = Endpoint(profile, target)
        if not (scrape := endpoint.answered(scrape)).outage:
            self._doubt(*endpoint.doubts())
        if first != instance.node and not (scrape.outage or target.relabelled.skipped or self._fleet.prefix):
            cause = (
                f"'{target.config.name}' ({target.config.place}) asks the same URL for {instance.node} as for {first}"
            )
            return replace(scrape, outage="empty", cause=cause)
        return scrape

    def _doubts_about(self, target: Target, given: Mapping[str, str]) -> Iterator[str]:
        settings, key, config = self._profile.settings, f"exporters.{self._profile.name}", target.config
        if settings.scrape_interval and settings.scrape_interval < target.interval:
            yield (
                f"{key}.scrape_interval is shorter than the {spoken(target.interval)} of '{config.name}' "
                f"({config.place_of('scrape_interval')}). Delete it from the site file."
            )
        if target.discovery and (target.discovery.doubt or target.discovery.is_a_missing_file):
            yield target.discovery.doubt
        elif skipped := [rule for rule in target.relabelled.skipped if rule.is_a_filter or rule.target not in given]:
            places = ", ".join(dict.fromkeys(str(rule.place) for rule in skipped))
            yield (
                f"The relabelling at {places} reads what only real discovery knows, and is not applied. To settle it, "
                f"{SAVE_THE_TARGETS}."
            )
        for name, value in given.items():
            real = target.labels.get(name, "")
            # One that stands for a fact of the simulated fleet may have any value.
            is_borne_out = real == value or (real and (settings.labels[name] != value or target.discovery))
            if not (is_borne_out or target.may_have(name)):
                yield (
                    f"{key}.labels gives `{name}` a value that the targets of '{config.name}' ({config.place}) do not "
                    "have. Delete it from the site file, or ask for the vendor's files to give it."
                )

    def _unscraped(self, instance: Component) -> Scrape:
        job, name = self._profile.job, self._config.path.name if self._config.path else ""
        cause = f"{name} has no scrape job '{job}'"
        for scrape in self._configs[:1]:
            about = f"the job '{job}' ({scrape.place})"
            if any(self._by_node.values()):
                cause = f"{about} lists no target for {instance.node}"
            else:
                cause = scrape.unused or next(iter(scrape.targets.empty), f"{about} lists no targets")
        return replace(self._scrape(self._as_usual(instance), instance), outage="unscraped", cause=cause)

    def _from_the_site(self, instance: Component) -> dict[str, str]:
        facts = {"node": instance.facts["host"], "ip": instance.facts["address"]}
        facts["rack"] = facts_of(instance, self._fleet).get("rack", "")
        return {
            name: re.sub(r"\{(node|ip|rack)\}", lambda found: facts[found[1]], value)
            for name, value in self._profile.settings.labels.items()
        }


def _machine(target: Target) -> tuple[str, ...]:
    return target.address, *target.params.get("target", ())


def _request(target: Target) -> tuple[str, ...]:
    return target.address, target.path, str(sorted(target.params.items()))
