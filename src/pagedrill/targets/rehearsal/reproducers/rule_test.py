"""A `promtool test rules` file with a fault's series, which passes once the rules do what the contract asks."""

import json
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import yaml

from pagedrill.model.durations import HOUR, MINUTE, spoken
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.model.run.plan import FaultRun
from pagedrill.model.selector import Matcher, Selector
from pagedrill.simulation.samples import Samples, grid
from pagedrill.simulation.scrape import Stream
from pagedrill.simulation.telemetry import Telemetry
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.rules.rule_set import Rule

RULES = "rules"  # the folder beside the tests

_LEAD = 10 * MINUTE  # in which alerts about all that the file leaves out begin to fire
_MOST_SAMPLES = 60_000
_USUAL_INTERVAL = 15


@dataclass(frozen=True)
class Demand:
    """At some time from `since` until `until`, an alert with these labels fires; or, if not `fires`, none does.

    With no `name`, any alert will do that is not one of the `others` and was not firing before.
    """

    fires: bool
    since: float
    until: float
    name: str = ""
    others: Collection[str] = ()
    labels: Sequence[tuple[str, str]] = ()


def rule_test(loaded: LoadedSite, run: FaultRun, demand: Demand, rule: Rule | None, metrics: Collection[str]) -> str:
    """Empty if it would not be small. It holds the series of `rule`, and these `metrics` for one that replaces it."""
    setting = run.circumstances
    effects = [*setting.background, *(effect for fault in run.faults for effect in (*fault.symptoms, *fault.effects))]
    state = FleetState(setting.busy, effects, loaded.start, setting.prompt_label, tenant=setting.tenant)
    read = {selector.metric for selector in loaded.rules.scraped(rule)} if rule else set()
    streams = list(_near(Telemetry(loaded.jobs, state), run, sorted({*read, *metrics} - {""})))
    if not streams:
        return ""
    memory = min(loaded.rules.reach(rule) + rule.hold, HOUR) if rule else 0
    step = min(stream.interval for stream in streams)
    onset = min(fault.onset for fault in run.faults) if run.faults[0].effects else demand.since - memory
    start = math.floor((min(onset, 0 if run.faults[0].effects else onset) - _LEAD) / MINUTE) * MINUTE
    times = grid(start, demand.until + step, step)
    if len(streams) * len(times) > _MOST_SAMPLES:
        return ""
    series = [_written(stream.sample(state, start, times[-1]), times) for stream in streams]
    on_vmalert = bool(rule.group.vmalert if rule else loaded.victoriametrics)
    question = {
        "expr": _question(demand, demand.until - min(onset, demand.since) + MINUTE),
        "eval_time": spoken(demand.until - times[0]),
        "exp_samples": [{"labels": "{}", "value": 1}] if demand.fires else [],
    }
    test = {
        "interval": spoken(step),
        "metricsql_expr_test" if on_vmalert else "promql_expr_test": [question],
        "input_series": [each for each in series if any(word[0] != "_" for word in each["values"].split())],
    }
    interval = rule.group.interval if rule else loaded.prometheus.evaluation_interval
    # The tools evaluate every group at this one interval, so a slow one would fail the test even once it is mended.
    interval = interval if interval <= MINUTE else _USUAL_INTERVAL
    content = {"rule_files": [f"{RULES}/*.yml"], "evaluation_interval": spoken(interval), "tests": [test]}
    began = f"# The fault begins at {spoken(onset - times[0])}.\n" if run.faults[0].effects else ""
    return began + yaml.safe_dump(content, sort_keys=False, width=2**20, allow_unicode=True)


def _near(telemetry: Telemetry, run: FaultRun, metrics: Sequence[str]) -> Iterator[Stream]:
    """Those about the nodes that are struck and one other, and about no node."""
    struck = [each.component.node for fault in run.faults for each in (*fault.effects, *fault.symptoms[:1])]
    for metric in metrics:
        streams = telemetry.select(Selector((Matcher("__name__", metric),)))
        nodes = list(dict.fromkeys(filter(None, struck)))[:4]
        nodes += [stream.about.node for stream in streams if stream.about.node not in ("", *nodes)][:1]
        yield from (stream for stream in streams if stream.about.node in ("", *nodes))


def _question(demand: Demand, ago: float) -> str:
    labels = [("alertstate", "firing"), *([("alertname", demand.name)] if demand.name else []), *demand.labels]
    matchers = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in labels]
    if demand.others and not demand.name:
        matchers.append(f"alertname!~{json.dumps('|'.join(map(re.escape, sorted(demand.others))), ensure_ascii=False)}")
    alerts = f"ALERTS{{{', '.join(matchers)}}}"
    window = demand.until - demand.since
    fired = f"last_over_time({alerts}[{spoken(window)}])" if window >= 1 else alerts
    return f"group({fired})" if demand.name else f"group({fired} unless on (alertname) {alerts} offset {spoken(ago)})"


def _written(samples: Samples, times: Any) -> dict[str, str]:
    """In promtool's notation. A series that is scraped less often has gaps, and one that ends goes stale."""
    words = ["_"] * len(times)
    places = np.searchsorted(times, samples.times - 1e-6).tolist()
    was_there = False
    for place, value, is_there in zip(places, samples.values.tolist(), samples.present.tolist(), strict=True):
        if place < len(words) and (is_there or (was_there and not samples.lingers)):
            words[place] = f"{value:.12g}".replace("nan", "NaN").replace("e+", "e") if is_there else "stale"
        was_there = is_there
    labels = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in sorted(samples.labels.items()))
    selector = ", ".join(each for each in labels if not each.startswith("__name__="))
    return {"series": f"{samples.labels['__name__']}{{{selector}}}", "values": " ".join(_shortened(words))}


def _shortened(words: Sequence[str]) -> Iterator[str]:
    for word, same in groupby(words):
        count = len(list(same))
        if count < 3 or word == "NaN":
            yield from [word] * count
        else:
            yield f"_x{count}" if word == "_" else f"{word}+0x{count - 1}"


def plain_rule_files(loaded: LoadedSite) -> dict[str, str]:
    """The rules that are loaded, each file without its wrapping, as the tools read them."""

    def plain(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {str(name): plain(item, name) for name, item in value.items() if item is not None}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return int(value) if key in ("limit", "concurrency") and str(value).isdecimal() else str(value)

    files: dict[str, str] = {}
    for file in (file for file in loaded.rule_files if file.tree.get("groups")):
        name = re.sub(r"[^\w.-]", "_", (file.resource and file.resource.name) or file.path.stem)
        name += f"-{len(files) + 1}" if f"{RULES}/{name}.yml" in files else ""
        content = {"groups": plain(file.tree["groups"])}
        files[f"{RULES}/{name}.yml"] = yaml.safe_dump(content, sort_keys=False, width=2**20, allow_unicode=True)
    return files
