"""What a rehearsal takes from the vendor's prometheus.yml. No server is ever started on that file."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from pagedrill.inputs.unrendered import refuse_unrendered_value
from pagedrill.inputs.yaml_tree import Map, duration_at, is_true, labels_at, map_at, maps_at, place_of, texts_in
from pagedrill.model.errors import InputError, Place
from pagedrill.monitoring.credentials import secrets_in
from pagedrill.monitoring.relabel import Relabel, read_relabels
from pagedrill.monitoring.wrappings.manifests import Resource
from pagedrill.monitoring.wrappings.prometheus_forms import read_prometheus

DEFAULT_INTERVAL = 60

_KEYS_READ = (
    *("global", "scrape_configs", "scrape_config_files", "rule_files"),
    *("alerting", "alertmanagers", "alert_relabel_configs"),
    *("scrape_interval", "evaluation_interval", "rule_query_offset", "external_labels"),
    *("job_name", "honor_labels", "static_configs", "relabel_configs", "metric_relabel_configs"),
)


@dataclass(frozen=True)
class Scrape:
    interval: float
    honor_labels: bool | None = None
    static_labels: dict[str, str] = field(default_factory=dict)
    target_relabels: tuple[Relabel, ...] = ()
    metric_relabels: tuple[Relabel, ...] = ()
    static_targets: int | None = None  # None unless the file lists them all
    unapplied_keys: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    uneven_labels: frozenset[str] = frozenset()  # static labels that differ between its targets


@dataclass(frozen=True)
class PrometheusConfig:
    """`lists_every_job` is false when jobs may come from elsewhere, so that a missing one proves nothing."""

    path: Path | None = None
    resource: Resource | None = None
    doubts: tuple[str, ...] = ()
    scrape_interval: float = DEFAULT_INTERVAL
    evaluation_interval: float = DEFAULT_INTERVAL
    query_offset: float = 0
    external_labels: dict[str, str] = field(default_factory=dict)
    alert_relabels: tuple[Relabel, ...] = ()
    scrapes: dict[str, Scrape] = field(default_factory=dict)
    lists_every_job: bool = False
    rule_files: tuple[str, ...] | None = None
    lacks_alertmanager: Place | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @property
    def states_intervals(self) -> bool:
        """With the operator, jobs have intervals of their own."""
        return bool(self.path and not self.resource)

    def may_load(self, name: str) -> bool:
        return self.rule_files is None or any(fnmatchcase(name, Path(pattern).name) for pattern in self.rule_files)

    def loaded(self, files: list[Path]) -> set[Path]:
        """Which of these files `rule_files` takes in; all, if the file is an extract that does not say.

        Its paths are those of the vendor's host, so the last folder and the name must do. For a folder that has no
        namesake here, the name alone does, unless the file lies below one that has.
        """
        if self.rule_files is None:
            return set(files)
        folders = {file: file.absolute().parent for file in files}
        patterns = [Path(pattern) for pattern in self.rule_files]
        namesakes = {p: {f for f in folders.values() if fnmatchcase(f.name, p.parent.name)} for p in patterns}
        for pattern in patterns:
            if self.path and pattern.parent.name and not pattern.is_absolute():
                beside = (self.path.parent / pattern.parent).absolute()
                namesakes[pattern] |= {beside} if beside.is_dir() else set()
        known = set().union(*namesakes.values())
        return {
            file
            for file, folder in folders.items()
            for pattern in patterns
            if fnmatchcase(file.name, pattern.name)
            and (folder in namesakes[pattern] or not (namesakes[pattern] or known & set(folder.parents)))
        }


def load_prometheus_config(path: Path) -> PrometheusConfig:
    source = read_prometheus(path)
    tree, path = source.tree, source.tree.path or path
    settings, alerting = map_at(path, tree, "global"), map_at(path, tree, "alerting")
    jobs = maps_at(path, tree, "scrape_configs")
    read = [job.get(key) for job in jobs for key in ("job_name", "scrape_interval")]
    for value in texts_in([*read, tree.get("rule_files"), settings]):
        refuse_unrendered_value(path, value)
    for section in (tree, settings, alerting, *jobs):
        _refuse_near_misses(path, section)
    interval = duration_at(path, settings, "scrape_interval", 0) or DEFAULT_INTERVAL
    scrapes = _scrapes(path, jobs, settings, interval)
    rule_files = tree.get("rule_files") or []
    if not isinstance(rule_files, list) or not all(isinstance(pattern, str) for pattern in rule_files):
        raise InputError(place_of(path, tree, "rule_files"), "'rule_files' must be a list of file names")
    renames_jobs = any(rule.target == "job" for scrape in scrapes.values() for rule in scrape.target_relabels)
    alertmanagers = maps_at(path, alerting, "alertmanagers")
    first_alertmanager = (alertmanagers or [Map()])[0]
    # An extract may leave out both rules and Alertmanagers. A file with jobs and one of them means what it omits.
    is_whole = bool(jobs) and ("rule_files" in tree or "alertmanagers" in alerting)
    sends_nowhere = (is_whole or "alertmanagers" in alerting) and all(
        _static_targets(path, alertmanager) == 0 for alertmanager in alertmanagers
    )
    return PrometheusConfig(
        path=path,
        resource=source.resource,
        doubts=source.doubts,
        scrape_interval=interval,
        evaluation_interval=duration_at(path, settings, "evaluation_interval", 0) or DEFAULT_INTERVAL,
        query_offset=duration_at(path, settings, "rule_query_offset", 0),
        external_labels=labels_at(path, settings, "external_labels"),
        alert_relabels=read_relabels(path, alerting, "alert_relabel_configs")
        + read_relabels(path, first_alertmanager, "alert_relabel_configs"),
        scrapes=scrapes,
        lists_every_job=bool(jobs) and not renames_jobs and not tree.get("scrape_config_files"),
        rule_files=tuple(rule_files) if is_whole or "rule_files" in tree else None,
        lacks_alertmanager=place_of(path, tree, "alerting") if sends_nowhere else None,
        secrets=tuple(secrets_in(tree)),
    )


def _scrapes(path: Path, jobs: list[Map], settings: Map, interval: float) -> dict[str, Scrape]:
    """By the `job` label that their targets get."""
    scrapes: dict[str, Scrape] = {}
    for job in jobs:
        if not (job.get("job_name") and isinstance(job["job_name"], str)):
            raise InputError(Place(path, job.line), "this scrape config has no text as its 'job_name'")
        statics = [labels_at(path, static, "labels") for static in maps_at(path, job, "static_configs")] or [{}]
        for name in {static.get("job", str(job["job_name"])) for static in statics}:
            own = [static for static in statics if static.get("job", job["job_name"]) == name]
            counts = [_static_targets(path, job), scrapes[name].static_targets if name in scrapes else 0]
            shared = {label: value for label, value in own[0].items() if all(o.get(label) == value for o in own)}
            scrapes[name] = Scrape(
                duration_at(path, job, "scrape_interval", 0) or interval,
                is_true(job.get("honor_labels")),
                shared,
                read_relabels(path, job, "relabel_configs"),
                read_relabels(path, job, "metric_relabel_configs"),
                None if None in counts else sum(filter(None, counts)),
                _unapplied(job, settings),
                tuple(texts_in([static.get("targets") for static in maps_at(path, job, "static_configs")])),
                frozenset(label for static in own for label in static if label not in shared),
            )
    return scrapes


def _unapplied(job: Map, settings: Map) -> tuple[str, ...]:
    """Keys that can cost a real scrape its series. Only the real exporter's whole output could show if they do."""
    limits = [key for key, value in {**settings, **job}.items() if key.endswith("_limit") and value not in (None, "0")]
    return (*limits, "params") if job.get("params") else tuple(limits)


def _static_targets(path: Path, section: Map) -> int | None:
    """None if any are discovered, or if their lists were cut from the file."""
    lists = [static["targets"] for static in maps_at(path, section, "static_configs") if "targets" in static]
    if not lists or any(key.endswith("_sd_configs") for key in section):
        return None
    return sum(len(targets or ()) for targets in lists)


def _refuse_near_misses(path: Path, section: Map) -> None:
    """Most keys are not read here, so only one that looks like a slip for a key that is read can be called wrong."""
    for key in section:
        if key not in _KEYS_READ and (close := get_close_matches(key, _KEYS_READ, n=1, cutoff=0.88)):
            raise InputError(place_of(path, section, key), f"unknown key '{key}'; did you mean '{close[0]}'?")
