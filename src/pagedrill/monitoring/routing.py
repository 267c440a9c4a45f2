"""The vendor's Alertmanager config, read into the parts from which a safe one is built."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

from pagedrill.inputs.text import read_text
from pagedrill.inputs.yaml_tree import Map, duration_at, line_of, load_map, map_at, maps_at
from pagedrill.model.durations import HOUR
from pagedrill.model.errors import InputError, Place, did_you_mean
from pagedrill.monitoring.receivers import TYPES, Integration, read_receivers

INTERVAL_SECTIONS = ("time_intervals", "mute_time_intervals")
_SECTIONS = ("global", "route", "receivers", "inhibit_rules", "templates", *INTERVAL_SECTIONS)
_DROPPED_SECTIONS = ("tracing", "event_recorder")
_TEMPLATE_SUFFIXES = {".tmpl", ".tpl", ".gotmpl", ".template"}


@dataclass(frozen=True, eq=False)
class Route:
    """A node of the tree with its inherited settings. Which alerts it matches is left to Alertmanager."""

    number: int
    written: Map
    place: Place
    receiver: str
    group_wait: float
    group_interval: float
    repeat_interval: float
    group_by: tuple[str, ...]
    children: list["Route"] = field(default_factory=list)

    @property
    def intervals(self) -> list[str]:
        return [*(self.written.get("mute_time_intervals") or []), *(self.written.get("active_time_intervals") or [])]


def _unwrapped(path: Path, tree: Map) -> Map:
    """The config inside the Prometheus Operator's Secret. Written out as a block, it keeps its lines."""
    if tree.get("kind") != "Secret":
        return tree
    for section in ("stringData", "data"):
        for name, text in map_at(path, tree, section).items():
            if name not in ("alertmanager.yaml", "alertmanager.yml"):
                continue
            line = line_of(tree, section, name)
            try:
                text = str(text) if section == "stringData" else base64.b64decode(str(text)).decode()
            except ValueError:
                raise InputError(Place(path, line), f"'{name}' is not base64 text") from None
            return load_map(path, "\n" * line + text)
    raise InputError(Place(path, line_of(tree, "kind")), "this Secret holds no 'alertmanager.yaml'")


class Routing:
    def __init__(self, path: Path, extra_templates: list[Path]) -> None:
        self.path = path
        self.tree = _unwrapped(path, load_map(path))
        self._check_keys()
        self.receivers: dict[str, list[Integration]] = read_receivers(path, self.tree)
        self.integrations = [entry for entries in self.receivers.values() for entry in entries]
        self.routes: list[Route] = []
        self.root = self._read_route(map_at(path, self.tree, "route"), None)
        self.missing_templates: list[str] = []
        self.templates = {file: read_text(file) for file in [*self._template_files(), *extra_templates]}

    def receiver_place(self, name: str) -> Place:
        receiver = next(item for item in maps_at(self.path, self.tree, "receivers") if item["name"] == name)
        return Place(self.path, receiver.line)

    def _refuse(self, parent: Map, key: str, cause: str) -> InputError:
        return InputError(Place(self.path, line_of(parent, key)), cause)

    def _check_keys(self) -> None:
        if kind := self.tree.get("kind"):
            raise self._refuse(
                self.tree, "kind", f"this is a Kubernetes {kind}; supply the plain alertmanager.yml or its Secret"
            )
        for key in self.tree:
            if key not in (*_SECTIONS, *_DROPPED_SECTIONS):
                raise self._refuse(self.tree, key, f"unknown key '{key}'{did_you_mean(key, _SECTIONS)}")
        if not self.tree.get("route"):
            raise self._refuse(self.tree, "route", "there is no 'route'")
        settings = map_at(self.path, self.tree, "global")
        plain = ("resolve_timeout", "http_config")
        for key in settings:
            if key not in plain and key.split("_")[0] not in ("smtp", *TYPES):
                raise self._refuse(settings, key, f"unknown key '{key}' under 'global'")

    def _read_route(self, written: Map, parent: Route | None) -> Route:
        receiver = str(written.get("receiver") or (parent.receiver if parent else ""))
        if receiver not in self.receivers:
            cause = f"the receiver '{receiver}' is not defined{did_you_mean(receiver, self.receivers)}"
            raise self._refuse(written, "receiver", cause if receiver else "the root route needs a 'receiver'")
        for key in ("group_by", "matchers", "mute_time_intervals", "active_time_intervals"):
            if not isinstance(written.get(key) or [], list):
                raise self._refuse(written, key, f"'{key}' must be a list")
        route = Route(
            number=len(self.routes),
            written=written,
            place=Place(self.path, written.line),
            receiver=receiver,
            group_wait=duration_at(self.path, written, "group_wait", parent.group_wait if parent else 30),
            group_interval=duration_at(self.path, written, "group_interval", parent.group_interval if parent else 300),
            repeat_interval=duration_at(
                self.path, written, "repeat_interval", parent.repeat_interval if parent else 4 * HOUR
            ),
            group_by=tuple(written.get("group_by") or (parent.group_by if parent else ())),
        )
        for key in ("group_interval", "repeat_interval"):
            if not duration_at(self.path, written, key, 1):
                raise self._refuse(written, key, f"'{key}' cannot be zero")
        self.routes.append(route)
        route.children.extend(self._read_route(child, route) for child in maps_at(self.path, written, "routes"))
        return route

    def _template_files(self) -> list[Path]:
        """Only template files in the config's own folder are read, so that the config cannot name a secret."""
        folder = self.path.parent.resolve()
        candidates = sorted(
            file
            for pattern in ("*", "*/*", "*/*/*")
            for file in folder.glob(pattern)
            if file.suffix in _TEMPLATE_SUFFIXES and file.is_file() and file.resolve().is_relative_to(folder)
        )
        written = self.tree.get("templates") or []
        if not isinstance(written, list) or not all(isinstance(item, str) and Path(item).name for item in written):
            raise self._refuse(self.tree, "templates", "'templates' must be a list of file names")
        files = []
        for pattern in map(Path, written):
            # The vendor's paths are those of their own host, so the last folder and the name must do.
            nearby = [file for file in candidates if file.match(pattern.name)]
            found = [file for file in nearby if file.parent.name == pattern.parent.name] or [
                file for file in nearby if file.parent == folder
            ]
            files += found
            if not found:
                self.missing_templates.append(pattern.name)
        return files
