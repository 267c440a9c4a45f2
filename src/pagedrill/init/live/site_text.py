"""The text of a site file that was learned from running servers."""

from collections.abc import Collection, Mapping
from typing import Any

from pagedrill.init.guess import Guess
from pagedrill.init.handover import Delivery
from pagedrill.init.live.cluster import SeenCluster
from pagedrill.init.live.replies import FILES, Replies
from pagedrill.init.receiver_desks import ReceiverDraft
from pagedrill.init.rule_inputs import Usage
from pagedrill.init.site_text import SiteText, as_yaml
from pagedrill.model.config.site import FleetSize


class LearnedSite(SiteText):
    """What was observed stands as a fact, and the rest as guesses."""

    def monitoring(self, replies: Replies, delivery: Delivery, given: Mapping[str, Any]) -> None:
        """`given` are the user's own files, which take the place of the replies."""
        self._heading("monitoring", "The servers' replies were saved without their secrets.")
        files: dict[str, Any] = {key: FILES[key] for key in FILES if key in replies.texts} | dict(given)
        if "alertmanager" not in given and "alertmanager" in files and not replies.alertmanager_url:
            why = "Prometheus does not list the address that was given, so check that its alerts go to this one"
            files["alertmanager"] = Guess(files["alertmanager"], why)
        files |= {"templates": delivery.templates, "alertmanager_url": replies.alertmanager_url}
        for key, value in files.items():
            if value:
                self._set(key, Guess(value, "found among the files") if key == "templates" else value, "monitoring")
        if replies.versions:
            self._heading("versions", "What the servers run. `pagedrill setup` gets the nearest.")
        for project, version in replies.versions.items():
            self._set(project, version, "versions")

    def rest(self, cluster: SeenCluster, delivery: Delivery, usage: Usage, desks: Collection[str]) -> None:
        receivers = ReceiverDraft(delivery.routing, desks, usage.heartbeats()) if delivery.routing else None
        self._receivers(receivers)
        self._lines.append("")
        unknown = Guess(FleetSize().model_dump(include={"nodes", "gpus_per_node"}), "no GPU was seen")
        self._set("fleet", cluster.gpus.fleet() if cluster.gpus else unknown)
        if cluster.on_kubernetes:
            self._set("discovery", "kubernetes")
        self._heading("exporters", " ".join(["Only what is listed exists; see docs/exporters.md.", *cluster.gaps]))
        if cluster.gaps:
            self.assumed.append("exporters")
        if not cluster.exporters:
            self._lines[-1] += " {}"
        for name, settings in cluster.exporters.items():
            self._lines.append(f"  {as_yaml(name)}:")
            for key, value in settings.items():
                self._set(key, value, "exporters", name)
        self._lines.append("")
        if heartbeats := usage.heartbeats():
            self._set("heartbeats", heartbeats)
        self._closing(receivers)
