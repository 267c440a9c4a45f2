"""The baseline: rule files and a whole timeline, given as they are to `promtool test rules`.

It shares no code with the rehearsal's rule stage, which the benchmarks and the differential tests hold against it.
"""

import json
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pagedrill.simulation.samples import Samples
from pagedrill.targets.sandbox.rule_outcome import Outcome
from pagedrill.vendor.rules.rule_set import Rule

Pairs = tuple[tuple[str, str], ...]
# Labels, start, end, and the annotations at the start. One that is firing at zero starts there, with none.
Episode = tuple[Pairs, float, float | None, Pairs]

_PAIR = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_PRINTED = re.compile(r"time: (\w+),\s*$|^\s*Labels:(.*)\n\s*Annotations:(.*)", re.MULTILINE)
_UNITS = {"h": 3600, "m": 60, "s": 1}


class Aborted(Exception):
    """promtool gives up at the first evaluation that fails."""


@dataclass(frozen=True)
class Span:
    """promtool's clock starts at `start`, a multiple of every interval. Samples are stored `lead` seconds early."""

    start: float
    until: float
    interval: float
    lead: float = 0

    @property
    def asked(self) -> list[float]:
        return [float(time) for time in np.arange(0, self.until + 1, self.interval)]


def write_test(
    folder: Path,
    groups: Sequence[Mapping[str, Any]],
    series: Iterable[Samples],
    span: Span,
    external_labels: Mapping[str, str],
) -> None:
    """It expects no alert at any step, so that promtool prints every one."""
    step = span.lead or span.interval
    inputs = [
        {"series": "{" + ",".join(f"{k}={json.dumps(v)}" for k, v in samples.labels.items()) + "}", "values": values}
        for samples in series
        if (values := _values(samples, span, step))
    ]
    names = dict.fromkeys(rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule)
    questions = [{"alertname": name, "eval_time": f"{time - span.start:.0f}s"} for name in names for time in span.asked]
    test = {"interval": f"{step * 1000:.0f}ms", "input_series": inputs, "alert_rule_test": questions}
    whole = {
        "rule_files": ["rules.yml"],
        "evaluation_interval": f"{span.interval:.0f}s",
        "group_eval_order": [group["name"] for group in groups],
        "tests": [{**test, "external_labels": external_labels}],
    }
    (folder / "rules.yml").write_text(json.dumps({"groups": groups}))
    (folder / "test.yml").write_text(json.dumps(whole))


def _values(samples: Samples, span: Span, step: float) -> str:
    """Runs of one value are written in promtool's short form, so that parsing them costs it little."""
    words: list[list[Any]] = []
    next_slot, was_present = 0, False
    for time, value, present in zip(
        *(a.tolist() for a in (samples.times, samples.values, samples.present)), strict=True
    ):
        slot = round((time - span.lead - span.start) / step)
        if slot >= 0 and (present or (was_present and not samples.lingers)):
            word = repr(value).replace("nan", "NaN").replace("inf", "Inf") if present else "stale"
            if slot > next_slot:
                words.append([f"_x{slot - next_slot}", 0])
            if words and words[-1][0] == word and word[-1].isdigit():
                words[-1][1] += 1
            else:
                words.append([word, 0])
            next_slot, was_present = slot + 1, present
    return " ".join(f"{word}+0x{more}" if more else word for word, more in words)


def run_test(promtool: Path, folder: Path, span: Span) -> set[Episode]:
    tuned = {"GOGC": "400", "GOMAXPROCS": "1"}  # as pagedrill runs it
    command = [str(promtool), "test", "rules", "test.yml"]
    done = subprocess.run(command, cwd=folder, env=tuned, capture_output=True, text=True, check=False)
    output = done.stdout + done.stderr
    if ", err: " in output or not ("SUCCESS" in output or "got:" in output):
        raise Aborted(output[-2000:])
    firing: dict[Pairs, dict[float, Pairs]] = {}
    time = 0.0
    for heading, labels, annotations in _PRINTED.findall(output):
        if heading:
            time = span.start + sum(int(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+)([hms])", heading))
        else:
            firing.setdefault(_pairs(labels), {})[time] = _pairs(annotations)
    episodes = set()
    for labels, said in firing.items():
        for start in (time for time in said if time - span.interval not in said):
            end = next((time for time in span.asked if time > start and time not in said), None)
            episodes.add((labels, start, end, said[start] if start else ()))
    return episodes


def _pairs(printed: str) -> Pairs:
    return tuple(sorted((name, json.loads(f'"{value}"')) for name, value in _PAIR.findall(printed)))


def episodes_of(outcomes: Mapping[Rule, Outcome], until: float) -> set[Episode]:
    """The rehearsal's result, in the same form."""
    return {
        (
            tuple(sorted(episode.labels.items())),
            max(episode.start, 0),
            episode.end if episode.end is not None and episode.end <= until else None,
            tuple(sorted(episode.annotations.items())) if episode.start > 0 else (),
        )
        for outcome in outcomes.values()
        for episode in outcome.episodes
        if episode.start <= until and (episode.end is None or episode.end > 0)
    }
