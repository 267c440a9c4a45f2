"""The targets that stand for each instance of an exporter: listed in the vendor's files, or as discovery would give."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from pagedrill.model.errors import Place
from pagedrill.model.faults.fleet import Component, Fleet
from pagedrill.simulation.exporters.description import Pod
from pagedrill.simulation.exporters.profile import Profile, facts_of
from pagedrill.simulation.hosts import ABOUT_A_HOST, known_names, node_of, targets_for
from pagedrill.simulation.scrape_url import ScrapeUrl
from pagedrill.simulation.target_scrape import Scrape
from pagedrill.vendor.operator.monitors import META
from pagedrill.vendor.prometheus.prometheus_config import PrometheusConfig
from pagedrill.vendor.scraping.relabel import Relabelled, relabel_target
from pagedrill.vendor.scraping.scrape_configs import PARAM, ScrapeConfig, Target
from pagedrill.vendor.scraping.target_lists import ADDRESS, SAVE_THE_TARGETS, Discovery, split_address


@dataclass(frozen=True)
class SiteFacts:
    """What the site file adds about a job's targets. `others_ports` are those of the job's other exporters."""

    on_kubernetes: bool = False
    others_ports: Collection[str] = ()
    names_are_guessed: bool = False


class TargetFinder:
    """Finds the targets of one exporter. `is_shown` is whether any file shows how its job is scraped."""

    def __init__(self, profile: Profile, config: PrometheusConfig, fleet: Fleet, site: SiteFacts) -> None:
        self._profile = profile
        self._config = config
        self._fleet = fleet
        self._site = site
        self._configs = config.scrapes_of(profile.job)
        self.doubts: dict[str, None] = {}
        self.is_shown = bool(self._configs) or config.lists_every_job
        self.listed = targets_for(profile, config, site.others_ports)
        names = known_names({node.node: node.facts for node in fleet.parts("node")})
        self.by_node: dict[str, list[Target]] = {}
        for target in self.listed:
            node = "" if profile.description.runs == "cluster" else node_of(target, names)
            self.by_node.setdefault(node, []).append(target)
        self._elsewhere: dict[tuple[str, ...], list[Target]] = {}
        for target in (each for scrape in config.scrapes if scrape not in self._configs for each in scrape.listed):
            self._elsewhere.setdefault(_machine(target), []).append(target)

    def targets(self, instance: Component) -> list[Target]:
        """Empty if nothing scrapes it, and `why_no_target` then says why."""
        if not self.is_shown:
            return [self.usual_target(instance)]
        if self._fleet.prefix:
            return self._as_a_spare(instance)
        listed = self.by_node.get(instance.node, [])
        if kept := self._likeliest([target for target in listed if not target.lost]):
            if not instance.node:
                self._compare(kept)
                kept = [target for target in kept if target.address == kept[0].address]
            twins = (twin for twin in self._elsewhere.get(_machine(kept[0]), ()) if not twin.lost)
            kept += filter(ScrapeUrl(self._profile, kept[0]).is_the_same_as, twins)
            return list({(each.config, *request_of(each), *each.labels.items()): each for each in kept}.values())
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
            return ScrapeUrl(self._profile, target).serves_at_its_path(), port in (self._profile.port, "")

        best = max(map(rank, targets)) if len(targets) > 1 else None
        return [target for target in targets if not best or rank(target) == best]

    def _compare(self, targets: list[Target]) -> None:
        """Only the first is simulated, so any other that is scraped otherwise is a doubt."""
        first = targets[0]
        others = (each for each in targets if first.discovery or each.address != first.address)
        if other := next((each for each in others if _treatment(each) != _treatment(first)), None):
            self.doubts[
                f"The job '{self._profile.job}' is scraped in one way at {first.place} and in another at "
                f"{other.place}, and only the first is simulated. Ask for one way, or {SAVE_THE_TARGETS}."
            ] = None

    def _discovered(self, instance: Component, scrape: ScrapeConfig, discovery: Discovery) -> Target:
        profile = self._profile
        is_a_pod = discovery.finds_pods or (self._site.on_kubernetes and bool(profile.description.pod))
        simulated = pod_labels(profile, instance, self._fleet) if is_a_pod else {}
        address = simulated.pop(ADDRESS, "") or address_of(profile, instance, self._fleet)
        if discovery.likely_jobs:
            simulated[f"{META}service_name"] = profile.job
        given = site_labels(profile, instance, self._fleet) if discovery.gives_any_label else {}
        guessed = simulated.keys() - discovery.labels.keys()

        def relabelled(address: str, guessed: Collection[str]) -> Relabelled:
            labels = scrape.with_defaults({**given, **simulated, **discovery.labels, ADDRESS: address})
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
        listed = [target for target in self.listed if not target.lost and target.listed]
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

    def usual_target(self, instance: Component) -> Target:
        """As such an exporter is usually scraped. A pod gets the Prometheus Operator's labels."""
        profile, config = self._profile, self._config
        place, every = Place(config.path or Path(), 0), config.scrape_interval
        scrape = ScrapeConfig(profile.job, place, every, timeout=every, honor_labels=profile.description.honor_labels)
        labels = {ADDRESS: address_of(profile, instance, self._fleet)}
        if self._site.on_kubernetes and profile.description.pod:
            labels = operators_labels(profile, instance, self._fleet)
        return Target(scrape, Relabelled(scrape.with_defaults(labels)))

    def why_no_target(self, instance: Component) -> str:
        job = self._profile.job
        if not self._configs:
            return f"{self._config.path.name if self._config.path else ''} has no scrape job '{job}'"
        scrape = self._configs[0]
        about = f"the job '{job}' ({scrape.place})"
        if self.listed:
            return f"{about} lists no target for {instance.node}"
        return scrape.unused or next(iter(scrape.targets.empty), f"{about} lists no targets")


def _treatment(target: Target) -> object:
    return Scrape(target.config, {}, target.interval).treatment


def _machine(target: Target) -> tuple[str, ...]:
    return target.address, *target.params.get("target", ())


def request_of(target: Target) -> tuple[str, ...]:
    return target.address, target.path, str(sorted(target.params.items()))


def address_of(profile: Profile, instance: Component, fleet: Fleet) -> str:
    facts = facts_of(instance, fleet)
    return facts["address"] if profile.description.runs == "bmc" else f"{facts['host']}:{facts['port']}"


def other_addresses(profile: Profile, instance: Component) -> list[str]:
    """The other forms that its address commonly has."""
    host = instance.facts["host"]
    if profile.description.runs != "bmc":
        return [f"{name}:{profile.port}" for name in (host, profile.job)]
    return [host, *(name for word in ("bmc", "ipmi", "idrac") for name in (f"{host}-{word}", f"{word}-{host}"))]


def pod_labels(profile: Profile, instance: Component, fleet: Fleet) -> dict[str, str]:
    facts = {"ip": "10.21.0.10", "pod_ip": "10.245.0.10", "suffix": "7d9f6", **facts_of(instance, fleet)}
    pod = profile.description.pod or Pod(namespace="monitoring", name=profile.job, endpoint="metrics")
    address = facts["ip" if pod.host_network else "pod_ip"]
    meta = {
        **dict.fromkeys(("node_name", "pod_node_name", "endpoint_node_name"), facts["host"]),
        **dict.fromkeys(("service_name", "pod_container_name"), pod.name),
        "namespace": pod.namespace,
        "pod_name": f"{pod.name}-{facts['suffix']}",
        "pod_ip": address,
        "pod_host_ip": facts["ip"],
        "pod_phase": "Running",
        "endpoint_port_name": pod.endpoint,
    }
    return {ADDRESS: f"{address}:{facts['port']}"} | {META + name: value for name, value in meta.items()}


def operators_labels(profile: Profile, instance: Component, fleet: Fleet) -> dict[str, str]:
    """As a ServiceMonitor with no relabelling of its own gives them."""
    found = pod_labels(profile, instance, fleet)
    names = {"namespace": "namespace", "pod": "pod_name", "container": "pod_container_name"}
    names |= {"service": "service_name", "endpoint": "endpoint_port_name"}
    labels = {ADDRESS: found[ADDRESS]} | {label: found[META + source] for label, source in names.items()}
    if (pod := profile.description.pod) and pod.host_network:  # as kube-prometheus names it
        labels["instance"] = instance.node
    return labels


def site_labels(profile: Profile, instance: Component, fleet: Fleet) -> dict[str, str]:
    """Those under the exporter's `labels` in the site file."""
    facts = {"node": instance.facts["host"], "ip": instance.facts["address"]}
    facts["rack"] = facts_of(instance, fleet).get("rack", "")
    return {
        name: re.sub(r"\{(node|ip|rack)\}", lambda found: facts[found[1]], value)
        for name, value in profile.settings.labels.items()
    }
