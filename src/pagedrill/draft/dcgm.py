"""Which dcgm-exporter a site runs, and with which fields."""

from pagedrill.draft.delivery import Delivery
from pagedrill.draft.guess import Guess
from pagedrill.draft.usage import Usage
from pagedrill.exporters.dcgm import DcgmProfile
from pagedrill.model.exporter import Exporter
from pagedrill.monitoring.wrappings.folders import glance
from pagedrill.monitoring.wrappings.notes import some

FIELD_LIST = "dcgm-fields.csv"
# Each is the first with some name or label. No older one is guessed, as that could revive a dead XID rule.
_VERSIONS = ("4.8.2", "4.8.3", "4.9.0")
_IMAGE = r"dcgm-exporter:(?:\d+\.\d+\.\d+-)?(\d+\.\d+\.\d+)"


def settings(delivery: Delivery, usage: Usage, on_kubernetes: bool) -> tuple[dict[str, Guess], str]:
    """Also the text of a field list to write, if the guess is one."""
    read = [metric for metric in usage.metrics if metric.startswith("DCGM_")]
    labels = usage.labels_expected(read)
    guesses = {"version": _version(delivery, read, set(labels))}
    profile = _profile(guesses["version"].value, on_kubernetes)
    text = ""
    if files := delivery.field_lists:
        best = max(files, key=lambda file: (delivery.mentions(file.name), sum(name in glance(file) for name in read)))
        others = some([file.name for file in files if file != best])
        guesses["fields"] = Guess(best, "it lies among the vendor's files" + f", as do {others}" * bool(others))
    elif text := delivery.held_field_list():
        guesses["fields"] = Guess(FIELD_LIST, "copied from the vendor's ConfigMap")
    elif optional := [metric for metric in read if metric in profile.known_fields - profile.enabled_fields]:
        why = f"the defaults, and what the rules read but is off by default: {some(optional, 3)}"
        guesses["fields"] = Guess(FIELD_LIST, f"{why}; ask for the real list")
        kinds = {name: "label" if name.endswith("DRIVER_VERSION") else "gauge" for name in profile.enabled_fields}
        text = "# A guess. Replace it with the list that the site's dcgm-exporter is started with.\n"
        text += "".join(f"{name}, {kinds[name]}, on by default\n" for name in sorted(kinds))
        text += "".join(f"{name}, gauge, a rule reads it\n" for name in optional)
    for label, workload in (("hpc_job", "slurm"), ("exported_pod", "kubernetes"), ("pod", "kubernetes")):
        if label in labels and "workload" not in guesses and not (on_kubernetes and workload == "kubernetes"):
            guesses["workload"] = Guess(workload, f"{labels[label].source} uses `{label}`")
    return guesses, text


def _profile(version: str, on_kubernetes: bool) -> DcgmProfile:
    return DcgmProfile(Exporter.model_validate({"version": version}), None, on_kubernetes)


def _version(delivery: Delivery, read: list[str], labels: set[str]) -> Guess:
    if tag := delivery.image_tag(_IMAGE):
        return Guess(tag[0], f"the image in {tag[1].name}")

    def fit(version: str) -> int:
        host = "Hostname" if version == _VERSIONS[0] else "hostname"
        profile = _profile(version, False)
        return sum(name in profile.known_fields for name in read) + (host in labels)

    version = max(_VERSIONS, key=fit)
    if version == _VERSIONS[0]:
        return Guess(version, "no file says; it decides names and labels, so ask for the image tag")
    return Guess(version, "the first version with the names that the rules use; ask for the image tag")
