"""Which of the rules that were shipped the vendor's Prometheus loads."""

from dataclasses import replace

from pagedrill.inputs.yaml_tree import place_of
from pagedrill.monitoring.prometheus_config import PrometheusConfig
from pagedrill.monitoring.wrappings.manifests import Resource
from pagedrill.monitoring.wrappings.notes import Notes, some
from pagedrill.monitoring.wrappings.rule_forms import RuleFile, Unloaded

_UNLISTED = Unloaded("Prometheus does not load that file", "Ask for `rule_files` in prometheus.yml to take it in.")


def as_loaded(
    files: list[RuleFile], resources: list[Resource], config: PrometheusConfig, notes: Notes
) -> list[RuleFile]:
    """With those that it leaves out marked so."""
    notes.doubts.extend(config.doubts)
    servers = [each for each in (*resources, config.resource) if each and each.kind in ("Prometheus", "ThanosRuler")]
    servers = [server for server in servers if not server.is_of_a_chart] or servers
    if any(file.form == "victoriametrics" or (file.resource and not servers) for file in files):
        notes.assumptions.append("The operator's selectors are taken to match each rule resource.")
    return _by_rule_files([_by_selectors(file, servers, notes) for file in files], config, notes)


def _by_selectors(file: RuleFile, servers: list[Resource], notes: Notes) -> RuleFile:
    if not (file.resource and servers) or any(server.selects(file.resource, "rule") for server in servers):
        return file
    server = servers[0]
    place = place_of(server.path, server.spec, "ruleSelector")
    why = f"the rule selectors of {server} ({place}) leave out {file.resource}"
    notes.assumptions.append(f"Some rules are not run: {why}.")
    hint = " By default the chart wants a `release` label." * server.is_of_a_chart
    return replace(file, unloaded=Unloaded(why, f"Ask for its labels and namespace to match those selectors.{hint}"))


def _by_rule_files(files: list[RuleFile], config: PrometheusConfig, notes: Notes) -> list[RuleFile]:
    plain = [file.path for file in files if file.form == "plain"]
    unlisted = set(plain) - config.loaded(plain)
    if names := list(dict.fromkeys(path.name for path in plain if path in unlisted)):
        notes.assumptions.append(
            f"The `rule_files` of the vendor's Prometheus leave out {', '.join(names)}, so they are not run."
        )
    wrapped = list(dict.fromkeys(file.path.name for file in files if file.form not in ("plain", "mounted")))
    if wrapped and config.rule_files is not None:
        notes.assumptions.append(
            f"The rules in {some(wrapped)} are taken to be unwrapped where `rule_files` finds them."
        )
    for file in files:
        # A volume can rename a key, so this is no ground for an accusation.
        if file.form == "mounted" and not config.may_load(file.name):
            notes.doubts.append(f"No name under `rule_files` matches '{file.name}', so Prometheus may not load it.")
    return [
        replace(file, unloaded=_UNLISTED) if file.form == "plain" and file.path in unlisted else file for file in files
    ]
