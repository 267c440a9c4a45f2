"""Which dcgm-exporter a site runs, and with which fields."""

import re

from pagedrill.init.guess import Guess
from pagedrill.init.handover import Delivery
from pagedrill.init.rule_inputs import Usage
from pagedrill.model.config.exporter_settings import Exporter
from pagedrill.simulation.exporters.dcgm import BEFORE_NVLINK_5, NVLINK_5, DcgmProfile
from pagedrill.simulation.exporters.dcgm_field_list import TEXTS, field_ids
from pagedrill.vendor.folders import glance
from pagedrill.vendor.notes import some

FIELD_LIST = "dcgm-fields.csv"
# Each is the first with some name or label. No older one is guessed, as that could revive a dead XID rule.
_VERSIONS = ("4.8.2", "4.8.3", "4.9.0")
_IMAGE = r"dcgm-exporter:(?:\d+\.\d+\.\d+-)?(\d+\.\d+\.\d+)"


def settings(delivery: Delivery, usage: Usage, on_kubernetes: bool) -> tuple[dict[str, Guess], str]:
    """Also the text of a field list to write, if the guess is one."""
    read = [metric for metric in usage.metrics if metric.startswith("DCGM_")]
    labels = usage.labels_expected(read)
    guesses: dict[str, Guess] = {}
    text = listed = ""
    if files := delivery.field_lists:
        best = max(files, key=lambda file: (delivery.mentions(file.name), sum(name in glance(file) for name in read)))
        others = some([file.name for file in files if file != best])
        guesses["fields"] = Guess(best, "it lies among the vendor's files" + (f", as do {others}" if others else ""))
        listed = glance(best)
    elif text := delivery.held_field_list():
        guesses["fields"] = Guess(FIELD_LIST, "copied from the vendor's ConfigMap")
    in_the_list = re.findall(r"(?m)^ *(DCGM_\w+)", listed or text)
    guesses = {"version": _version(delivery, read, in_the_list, set(labels)), **guesses}
    profile = _profile(guesses["version"].value, on_kubernetes)
    off = profile.known_fields - profile.enabled_fields
    optional = [metric for metric in read if metric in off and field_ids(None).get(metric) not in TEXTS]
    if optional and "fields" not in guesses:
        why = f"the defaults, and what the rules read but is off by default: {some(optional, 3)}"
        guesses["fields"] = Guess(FIELD_LIST, f"{why}; ask for the real list")
        kinds = {name: "label" if name.endswith("DRIVER_VERSION") else "gauge" for name in profile.enabled_fields}
        text = "# A guess. Replace it with the list that the site's dcgm-exporter is started with.\n"
        text += "".join(f"{name}, {kinds[name]}, on by default\n" for name in sorted(kinds))
        text += "".join(f"{name}, gauge, a rule reads it\n" for name in optional)
    for label, workload in (("hpc_job", "slurm"), ("exported_pod", "kubernetes"), ("pod", "kubernetes")):
        if label in labels and "workload" not in guesses and not (on_kubernetes and workload == "kubernetes"):
            guesses["workload"] = Guess(workload, f"{labels[label].source} uses `{label}`")
    for generation, ids in (("hopper", BEFORE_NVLINK_5), ("blackwell", NVLINK_5)):
        if fields := [metric for metric in read if field_ids(None).get(metric) in ids]:
            guesses.setdefault("generation", Guess(generation, f"a rule reads {fields[0]}, which not all GPUs have"))
    return guesses, text


def _profile(version: str, on_kubernetes: bool) -> DcgmProfile:
    return DcgmProfile(Exporter.model_validate({"version": version}), None, on_kubernetes)


def _version(delivery: Delivery, read: list[str], listed: list[str], labels: set[str]) -> Guess:
    if tag := delivery.image_tag(_IMAGE):
        return Guess(tag[0], f"the image in {tag[1].name}")

    newer = _profile(_VERSIONS[-1], False).enabled_fields - _profile(_VERSIONS[0], False).known_fields

    def fit(version: str) -> tuple[int, int]:
        """First, the exporter must start on its field list. With none, a name should be among its defaults."""
        host = "Hostname" if version == _VERSIONS[0] else "hostname"
        profile = _profile(version, False)
        known = profile.known_fields
        defaults = set() if listed else newer & profile.enabled_fields
        served = sum((name in known) + (name in defaults) for name in read)
        return sum(name in known for name in listed), served + (host in labels)

    version = max(_VERSIONS, key=fit)
    if version == _VERSIONS[0]:
        return Guess(version, "no file says; it decides names and labels, so ask for the image tag")
    return Guess(version, "the first version with the names that the rules use; ask for the image tag")
