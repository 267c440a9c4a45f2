"""From true expressions to firing alerts: the real promtool applies `for`, `keep_firing_for` and the templates.

It is given only each expression's results, as input series, and a test that expects no alerts. So it prints them all.
"""

import ast
import json
import math
import re
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pagedrill.binaries.process import run
from pagedrill.binaries.programs import Program
from pagedrill.binaries.work_folder import work_folder
from pagedrill.files.yaml_writer import dump_yaml
from pagedrill.model.config.schema import LABEL_NAME
from pagedrill.model.durations import parse_duration
from pagedrill.model.errors import Unreproducible
from pagedrill.targets.sandbox.rule_outcome import Episode, LabelSet, Outcome
from pagedrill.vendor.rules.rule_set import Rule
from pagedrill.vendor.scraping.scrape_configs import as_duration

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PAIR = rf'([^\s=,"{{]+|{_QUOTED})=({_QUOTED})'
_PAIRS = rf"\{{((?:{_PAIR}(?:, )?)*)\}}"
_HEADING = re.compile(r"alertname: rule(\d+), time: (\w+),")
_EVALUATION_ERROR = re.compile(r"rule: rule(\d+), time: (\w+), err: (.*)")
_FILLER = re.compile(r"|Unit Testing: .*|FAILED:|SUCCESS|exp:\[\],|got:\[|\d+:|\]")

_quoted = partial(json.dumps, ensure_ascii=False)  # as Go reads a string
_seconds = lru_cache(maxsize=4096)(parse_duration)  # promtool prints the same times in every run

Firing = dict[tuple[int, int], dict[LabelSet, dict[str, str]]]  # annotations, by rule and step, then by labels


def add_episodes(
    outcomes: dict[Rule, Outcome], external_labels: dict[str, str], promtool: Program, scratch: Path | None
) -> None:
    """promtool ignores a group's interval, so it runs once for each interval and phase in use."""
    batches: dict[tuple[float, float], dict[Rule, Outcome]] = {}
    for rule, outcome in outcomes.items():
        if outcome.true:
            steps = float(outcome.times[0]) / rule.group.interval
            batches.setdefault((rule.group.interval, round(steps, 6) % 1), {})[rule] = outcome
    for (interval, _), batch in batches.items():
        _PromtoolTest(batch, interval, external_labels).complete(promtool, scratch)


def _label_name(name: str) -> str:
    """Only Prometheus 3 allows other names, and only it reads them in quotes."""
    return name if re.fullmatch(LABEL_NAME, name) else _quoted(name)


@lru_cache(maxsize=4096)  # a standing alert prints the same line at every step
def _pairs(text: str) -> dict[str, str]:
    return {
        ast.literal_eval(name) if name.startswith('"') else name: ast.literal_eval(value)
        for name, value in re.findall(_PAIR, text)
    }


class _PromtoolTest:
    """One `promtool test rules`. Its steps are `ticks`, and its clock starts at the earliest evaluation of any rule."""

    def __init__(self, outcomes: dict[Rule, Outcome], interval: float, external_labels: dict[str, str]) -> None:
        self._outcomes = outcomes
        self._numbers = {rule: number for number, rule in enumerate(outcomes)}
        self._interval = interval
        self._external_labels = external_labels
        self._origin = min(outcome.times[0] for outcome in outcomes.values())

    def complete(self, promtool: Program, scratch: Path | None) -> None:
        while any(self._ticks_to_ask(rule) for rule in self._outcomes):
            with work_folder("promtool-test-rules", scratch) as folder:
                (folder / "rules.yml").write_text(dump_yaml(self._rule_file()))
                (folder / "test.yml").write_text(dump_yaml(self._test_file()))
                status, output = run([promtool.path, "test", "rules", "test.yml"], folder)
            # One failed evaluation ends promtool's run, after which everything would look quiet.
            if error := _EVALUATION_ERROR.search(output):
                self._fail_evaluations(int(error[1]), self._tick(error[2]), error[3])
                continue
            firing = self._parse(output)
            if status != (1 if firing else 0) or not (firing or "SUCCESS" in output):
                raise Unreproducible(f"promtool ended with status {status} and no result.")
            for rule, outcome in self._outcomes.items():
                outcome.episodes = self._episodes(rule, firing)
            return

    def _tick(self, printed: str) -> int:
        return round(_seconds(printed) / self._interval)

    def _offset(self, rule: Rule) -> int:
        return round(float(self._outcomes[rule].times[0] - self._origin) / self._interval)

    def _ticks_to_ask(self, rule: Rule) -> list[int]:
        """Every tick at which the rule could be firing, from the last one before the injection."""
        outcome = self._outcomes[rule]
        linger = math.ceil(rule.keep_firing_for / self._interval) + 1
        true = {step for values in outcome.true.values() for step in values}
        steps = {later for step in true for later in range(step, min(step + linger + 1, len(outcome.times)))}
        return sorted(step + self._offset(rule) for step in steps if outcome.times[step] >= -self._interval * 1.5)

    def _rule_file(self) -> dict[str, Any]:
        rules = [
            {
                "alert": f"rule{self._numbers[rule]}",
                "expr": f'label_replace({{__rule__="{self._numbers[rule]}"}}, "__rule__", "", "__rule__", ".*")',
                "for": as_duration(rule.hold),
                **({"keep_firing_for": as_duration(rule.keep_firing_for)} if rule.keep_firing_for else {}),
                "labels": rule.labels,
                "annotations": rule.annotations,
            }
            for rule in self._outcomes
        ]
        return {"groups": [{"name": "rehearsal", "rules": rules}]}

    def _test_file(self) -> dict[str, Any]:
        inputs, questions = [], []
        for rule, outcome in self._outcomes.items():
            for series, values in outcome.true.items():
                labels = ",".join(f"{_label_name(name)}={_quoted(value)}" for name, value in sorted(series))
                written = ["_"] * self._offset(rule) + [
                    repr(values[step]) if step in values else "stale" if step - 1 in values else "_"
                    for step in range(min(max(values) + 2, len(outcome.times)))
                ]
                inputs.append({"series": f'{{__rule__="{self._numbers[rule]}",{labels}}}', "values": " ".join(written)})
            questions += [
                {"alertname": f"rule{self._numbers[rule]}", "eval_time": as_duration(tick * self._interval)}
                for tick in self._ticks_to_ask(rule)
            ]
        interval = as_duration(self._interval)
        test = {"interval": interval, "input_series": inputs, "alert_rule_test": questions}
        tests = [{**test, "external_labels": self._external_labels}]
        return {"rule_files": ["rules.yml"], "evaluation_interval": interval, "tests": tests}

    def _fail_evaluations(self, number: int, tick: int, error: str) -> None:
        """Fail this evaluation, and every other with the same series, which would fail in the same way."""
        rule, outcome = list(self._outcomes.items())[number]
        clashing = outcome.present_at(tick - self._offset(rule))
        if "same labelset" not in error or not clashing:
            raise Unreproducible(f"promtool could not evaluate {rule}: {error}")
        for step in [step for step in range(len(outcome.times)) if clashing <= outcome.present_at(step)]:
            outcome.fail_at(step, error)

    def _parse(self, output: str) -> Firing:
        """This is a format for people, so any line that is not understood stops the scenario."""
        firing: Firing = {}
        alerts: dict[LabelSet, dict[str, str]] = {}
        labels: dict[str, str] = {}
        for line in map(str.strip, output.split("\n")):
            if heading := _HEADING.fullmatch(line):
                alerts = firing.setdefault((int(heading[1]), self._tick(heading[2])), {})
            elif found := re.fullmatch(f"Labels:{_PAIRS}", line):
                labels = _pairs(found[1])
            elif found := re.fullmatch(f"Annotations:{_PAIRS},?", line):
                alerts[frozenset(labels.items())] = _pairs(found[1])
            elif not _FILLER.fullmatch(line):
                raise Unreproducible(f"promtool printed a line that pagedrill does not understand: {line[:200]}")
        return firing

    def _episodes(self, rule: Rule, firing: Firing) -> list[Episode]:
        episodes = []
        last_tick = self._offset(rule) + len(self._outcomes[rule].times) - 1
        for tick in self._ticks_to_ask(rule):
            for labels, annotations in firing.get((self._numbers[rule], tick), {}).items():
                if labels in firing.get((self._numbers[rule], tick - 1), {}):
                    continue
                end = tick
                while labels in firing.get((self._numbers[rule], end), {}):
                    end += 1
                start, stop = (float(self._origin + step * self._interval) for step in (tick, end))
                named = {**dict(sorted(labels)), "alertname": rule.name}
                episodes.append(Episode(named, annotations, start, stop if end <= last_tick else None))
        return episodes
