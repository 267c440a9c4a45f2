"""Collect `.feature` files directly, so that a user's folder needs no Python."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from pytest_bdd import scenario
from pytest_bdd.parser import Feature, ScenarioTemplate, Step
from pytest_bdd.scenario import find_fixturedefs_for_step, scenario_wrapper_template_registry

from pagedrill.model.catalogue import DOMAINS
from pagedrill.model.errors import InputError, Place, did_you_mean
from pagedrill.model.history import STAGING
from pagedrill.model.results import ScenarioPlan
from pagedrill.plugin.gherkin import load_feature
from pagedrill.plugin.steps import WORDINGS

_STAGING_ONLY = "staging_only"


class FeatureFile(pytest.Module):
    """A feature file as a module that holds one test for each scenario."""

    def _getobj(self) -> ModuleType:
        try:
            feature = load_feature(self.path)
            self._register_tags(feature)
            for template in feature.scenarios.values():
                self._refuse_unknown_steps(template)
        except InputError as error:
            raise self.CollectError(f"pagedrill: {error}") from None
        module = ModuleType(self.path.stem)
        for name in feature.scenarios:
            test: Any = scenario(self.path.name, name, features_base_dir=str(self.path.parent))(lambda: None)
            test.__test__ = True
            setattr(module, name, test)
        return module

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def _register_tags(self, feature: Feature) -> None:
        for template in feature.scenarios.values():
            for tag in _tags(template).union(*(examples.tags for examples in template.examples)):
                if not re.fullmatch(r"[^\W_][\w.-]*", tag):
                    cause = f"the tag '@{tag}' may hold only letters, digits, '_', '.' and '-'"
                    raise InputError(Place(self.path, template.line_number), cause)
                self.config.addinivalue_line("markers", f"{tag}: a tag in a feature file")

    def _refuse_unknown_steps(self, template: ScenarioTemplate) -> None:
        for row in [row for examples in template.examples for row in examples.as_contexts()] or [{}]:
            for step in template.render(row).steps:
                if not any(find_fixturedefs_for_step(step, self.session._fixturemanager, self)):
                    raise InputError(Place(self.path, step.line_number), self._unknown_step(step))

    def _unknown_step(self, step: Step) -> str:
        known = WORDINGS[step.type]
        hint = did_you_mean(step.name, known) if get_close_matches(step.name, known) else "; see docs/scenarios.md"
        return f"there is no {step.type.title()} step '{step.name}'{hint}"


def _tags(template: ScenarioTemplate) -> set[str]:
    return template.tags | template.feature.tags | (template.rule.tags if template.rule else set())


def _template(item: pytest.Item) -> ScenarioTemplate | None:
    return scenario_wrapper_template_registry.get(item.obj) if isinstance(item, pytest.Function) else None


def stable_name(path: Path) -> str:
    """The file's path below `features/`, which does not move with pytest's rootdir."""
    root = next((parent for parent in path.parents if parent.name == "features"), path.parent)
    return path.relative_to(root).as_posix()


class Collection:
    def __init__(self, features: list[Path], target: str) -> None:
        self._target = target
        self.plans: dict[str, ScenarioPlan] = {}
        self.features = features
        self._broken = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for fault in DOMAINS:
            session.config.addinivalue_line("markers", f"{fault}: a fault in pagedrill's catalogue")
        session.config.addinivalue_line("markers", f"{_STAGING_ONLY}: collected only for --drill-target=staging")
        # A leftover `scenarios()` file may be imported first, and must find the normalised text.
        for path in self.features:
            with suppress(InputError):
                load_feature(path)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> FeatureFile | None:
        return FeatureFile.from_parent(parent, path=file_path) if file_path.suffix == ".feature" else None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._broken |= report.failed

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        ours = {str(item.path) for item in items if isinstance(item.parent, FeatureFile)}

        def is_a_second_copy(item: pytest.Item) -> bool:
            template = _template(item)
            return bool(template and template.feature.filename in ours and not isinstance(item.parent, FeatureFile))

        # xdist would otherwise carry on past a file that could not be collected.
        carry_on = not (self._broken and hasattr(config, "workerinput"))
        items[:] = [item for item in items if carry_on and not is_a_second_copy(item)]
        if self._target != STAGING:
            items[:] = [item for item in items if not item.get_closest_marker(_STAGING_ONLY)]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.plans = dict(self._plan(session.items))

    def _plan(self, items: list[pytest.Item]) -> Iterable[tuple[str, ScenarioPlan]]:
        taken: set[str] = set()
        for item in items:
            if planned := self.plan_of(item):
                plan = replace(planned[0], id=item.nodeid) if planned[0].id in taken else planned[0]
                taken.add(plan.id)
                yield item.nodeid, plan

    @staticmethod
    def plan_of(item: pytest.Item) -> tuple[ScenarioPlan, list[tuple[str, str]]] | None:
        """Also the kind and the text of each step."""
        if not (isinstance(item.parent, FeatureFile) and (template := _template(item))):
            return None
        row = item.callspec.params.get("_pytest_bdd_example", {}) if hasattr(item, "callspec") else {}
        steps = template.render(row).steps
        tags = sorted({mark.name for mark in item.iter_markers()} - {"parametrize", "usefixtures"})
        name, lines = f"{stable_name(item.path)}::{item.name}", [f"{s.keyword.strip()} {s.name}" for s in steps]
        return ScenarioPlan(name, item.name, template.feature.name, tags, lines), [(s.type, s.name) for s in steps]
