"""What comes of Prometheus's scraping one target."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pagedrill.vendor.scraping.scrape_configs import ScrapeConfig

# There is no target at all; `up` reads 0; or `up` reads 1, and none of the exporter's series comes with it.
Outage = Literal["", "unscraped", "down", "empty"]


@dataclass(frozen=True, eq=False)
class Scrape:
    """One target as it is scraped. `cause` explains an `outage`, and `left_out` why a metric is not asked for."""

    config: ScrapeConfig
    labels: Mapping[str, str]
    interval: float
    outage: Outage = ""
    cause: str = ""
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def treatment(self) -> Hashable:
        """Two scrapes with the same treatment differ only in their labels."""
        config = self.config
        settings = config.metric_relabels, config.honor_labels, config.honor_timestamps, config.limits
        return self.interval, self.outage, frozenset(self.left_out), settings

    def with_target_labels(self, served: Mapping[str, str], name: str) -> dict[str, str]:
        target = self.labels
        if self.config.honor_labels:
            labels = {**target, **served}
        else:
            labels = {**served, **target}
            for clash in sorted(filter(served.get, target.keys() & served.keys()), key=len):
                moved = f"exported_{clash}"
                while labels.get(moved):
                    moved = f"exported_{moved}"
                labels[moved] = served[clash]
        labels["__name__"] = name
        return labels if all(labels.values()) else {key: value for key, value in labels.items() if value}
