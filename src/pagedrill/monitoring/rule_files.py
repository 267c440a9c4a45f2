"""Find the rule groups in a vendor's files, and have the real promtool vouch for them."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagedrill.binaries.process import run
from pagedrill.binaries.programs import Program, dotted
from pagedrill.inputs.documents import Document
from pagedrill.inputs.yaml_tree import Map, line_of, line_quoted_in, load_documents, map_at, maps_at
from pagedrill.inputs.yaml_writer import dump_yaml
from pagedrill.model.errors import InputError, Place, did_you_mean
from pagedrill.model.site import Site

_SUFFIXES = {".yml", ".yaml", ".rules", ".rule"}
_PAPERWORK = re.compile(r"readme|licen[cs]e|.*\.(md|csv|tmpl)$", re.IGNORECASE)
_KEYS = ("groups", "name", "interval", "limit", "rules", "alert", "record", "expr", "for", "labels", "annotations")
_NEWER_KEYS = {"query_offset": "2.53", "labels": "3.0"}
# Files that often lie beside rules, and are certainly not rules.
_NEIGHBOUR_KEYS = {"kind", "route", "receivers", "scrape_configs", "rule_files", "global", "clauses", "monitoring"}


@dataclass(frozen=True)
class RuleFile:
    """A tree in the plain rule-file format, with the lines of the file that it came from."""

    path: Path
    tree: Map
    is_manifest: bool = False


def find_rule_files(site: Document[Site], notes: list[str]) -> list[RuleFile]:
    found: dict[Path, list[RuleFile]] = {}
    for index, written in enumerate(site.content.monitoring.rules):
        keys = ("monitoring", "rules", index)
        named = site.files(written, *keys)
        present = [file for path in named for file in (_visible(path) if path.is_dir() else [path])]
        paths = [file for file in present if file in named or file.suffix.lower() in _SUFFIXES]
        for path in paths:
            if path.resolve() not in found:
                found[path.resolve()] = list(_rule_files(path, notes))
        if skipped := [file.name for file in present if file not in paths and not _PAPERWORK.match(file.name)]:
            notes.append(f"In '{Path(written).name}', these are not read as rules unless named: {', '.join(skipped)}.")
        if present and not any(found[path.resolve()] for path in paths):
            raise InputError(
                site.place(*keys),
                f"'{written}' holds no Prometheus rules; name plain rule files or PrometheusRule manifests",
            )
    return [file for files in found.values() for file in files]


def _visible(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _rule_files(path: Path, notes: list[str]) -> Iterator[RuleFile]:
    documents = [document for document in load_documents(path) if document is not None]
    seen_plain = False
    for document in _without_lists(path, documents or [Map()]):
        place = Place(path, line_of(document))
        if form := _unrehearsed_form(document):
            raise InputError(place, f"{form} are not rehearsed; supply them as a plain Prometheus rule file")
        if document.get("kind") == "PrometheusRule":
            spec = map_at(path, document, "spec")
            if not spec:
                raise InputError(place, "this PrometheusRule has no 'spec'")
            for group in maps_at(path, spec, "groups"):
                group.pop("partial_response_strategy", None)  # the operator removes it too
            yield RuleFile(path, spec, is_manifest=True)
        elif "groups" in document or not _NEIGHBOUR_KEYS & set(document):
            if seen_plain:
                notes.append(f"Prometheus loads only the first document of a rule file, so {place} is not loaded.")
            else:
                yield RuleFile(path, document)
            seen_plain = True


def _without_lists(path: Path, documents: list[Any]) -> Iterator[Map]:
    for document in documents:
        if not isinstance(document, Map):
            raise InputError(Place(path, line_of(document)), "a rule file must start with 'groups:'")
        if str(document.get("kind")).endswith("List"):
            yield from maps_at(path, document, "items")
        else:
            yield document


def _unrehearsed_form(document: Map) -> str:
    if document.get("kind") == "VMRule":
        return "VMRule resources"
    if document.get("kind") == "ConfigMap" and "groups:" in str(document.get("data")):
        return "rules inside a ConfigMap"
    if document.get("apiVersion") == "1" and "groups" in document:
        return "Grafana-managed rules"
    return ""


def check_rule_files(files: list[RuleFile], promtool: Program) -> None:
    """Prometheus refuses to start on one bad rule, so one bad rule stops the run."""
    if not files:
        return
    with tempfile.TemporaryDirectory(prefix="pagedrill-") as folder:
        names = [f"rules-{index}.yml" for index in range(len(files))]
        for name, file in zip(names, files, strict=True):
            (Path(folder) / name).write_text(dump_yaml(file.tree), encoding="utf-8")
        status, output = run([promtool.path, "check", "rules", "--lint=none", *names], Path(folder))
    if status:
        failure = re.search(r"FAILED:\s+rules-(\d+)\.yml: (.*?)(?=\nrules-\d+\.yml|\n\n|\Z)", output, re.DOTALL)
        file, complaint = (files[int(failure[1])], failure[2]) if failure else (files[0], output)
        raise _explain(file, " ".join(complaint.split()), promtool)


def _explain(file: RuleFile, complaint: str, promtool: Program) -> InputError:
    if unknown := re.search(r"line (\d+): field (\S+) not found in type rulefmt\.(\w+)", complaint):
        line, key, parent = unknown.groups()
        cause = f"unknown key '{key}'{did_you_mean(key, (*_KEYS, 'keep_firing_for', *_NEWER_KEYS))}"
        if key in _NEWER_KEYS and parent.lower() == "rulegroup":
            cause = (
                f"a group's '{key}' needs Prometheus {_NEWER_KEYS[key]} or newer, and this is "
                f"{dotted(promtool.version)}; set PAGEDRILL_PROMETHEUS to a newer one"
            )
        return InputError(Place(file.path, int(line)), cause)
    located = re.match(r"(?:yaml: (?:unmarshal errors: )?line )?([1-9]\d*):(?:\d+:)? (?:\d+:\d+: )?(.*)", complaint)
    if located:
        return InputError(Place(file.path, int(located[1])), located[2])
    return InputError(Place(file.path, line_quoted_in(complaint, file.tree)), complaint.removeprefix("0:0: "))
