"""Collect `.feature` files directly, so that a user's folder needs no Python."""

import re
from collections.abc import Generator, Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from pytest_bdd import scenario
from pytest_bdd.parser import Feature, ScenarioTemplate, Step
from pytest_bdd.scenario import find_fixturedefs_for_step, scenario_wrapper_template_registry

from pagedrill.model.errors import InputError, Place, did_you_mean
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.run.history import STAGING
from pagedrill.model.run.results import ScenarioPlan
from pagedrill.plugin.entry import is_feature_file
from pagedrill.plugin.feature_files import Suite, stable_name
from pagedrill.plugin.gherkin import load_feature
from pagedrill.plugin.inventory import STAGING_ONLY, Inventory, key_of, tags_of
from pagedrill.plugin.steps import WORDINGS
from pagedrill.vendor.credentials import without_link_secrets

# Of pytest's default for `norecursedirs`. A list that lacks any of them is the user's own choice.
_PYTESTS_OWN = {"*.egg", "_darcs", "build", "CVS", "dist", "venv", "{arch}"}


class FeatureFile(pytest.Module):
    """A feature file as a module that holds one test for each scenario."""

    def _getobj(self) -> ModuleType:
        try:
            feature = load_feature(self.path)
            self._register_tags(feature)
            for template in feature.scenarios.values():
                self._refuse_unknown_steps(template)
        except InputError as error:
            raise self.CollectError(f"pagedrill: {without_link_secrets(str(error))}") from None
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
            for tag in tags_of(template).union(*(examples.tags for examples in template.examples)):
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


def _template(item: pytest.Item) -> ScenarioTemplate | None:
    return scenario_wrapper_template_registry.get(item.obj) if isinstance(item, pytest.Function) else None


def _row(item: pytest.Item) -> dict[str, str]:
    row: dict[str, str] = item.callspec.params.get("_pytest_bdd_example", {}) if hasattr(item, "callspec") else {}
    return row


class Collection:
    """`features` are the files that the arguments name. `left_out` is None in a process that has collected nothing."""

    def __init__(self, features: list[Path], suite: Suite, target: str) -> None:
        self._target = target
        self.plans: dict[str, ScenarioPlan] = {}
        self.left_out: list[str] | None = None
        self.features = features
        self.suite = suite
        self._folders = {folder for file in suite.files for folder in file.parents}
        self._broken = False

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.suite.files)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for fault in DOMAINS:
            session.config.addinivalue_line("markers", f"{fault}: a fault in pagedrill's catalogue")
        session.config.addinivalue_line("markers", f"{STAGING_ONLY}: collected only for --drill-target=staging")
        # A leftover `scenarios()` file may be imported first, and must find the normalised text.
        self.inventory  # noqa: B018

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> Generator[None, object, object]:
        """`features/build/` holds scenarios, not a build. An answer of our own would overrule --ignore too."""
        patterns = config.getini("norecursedirs")
        usual = list(patterns)
        if collection_path in self._folders and _PYTESTS_OWN.issubset(usual):
            patterns[:] = [pattern for pattern in usual if pattern not in _PYTESTS_OWN]
        try:
            return (yield)
        finally:
            patterns[:] = usual

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> FeatureFile | None:
        return FeatureFile.from_parent(parent, path=file_path) if is_feature_file(file_path) else None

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
            items[:] = [item for item in items if not item.get_closest_marker(STAGING_ONLY)]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.plans = dict(self._plan(session.items))
        planned = [(item, _template(item)) for item in session.items if item.nodeid in self.plans]
        collected = {key_of(item.path, template.name, _row(item)) for item, template in planned if template}
        self.left_out = self.inventory.left_out(collected, self._target == STAGING)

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
        steps = template.render(_row(item)).steps
        tags = sorted({mark.name for mark in item.iter_markers()} - {"parametrize", "usefixtures"})
        name, lines = f"{stable_name(item.path)}::{item.name}", [f"{s.keyword.strip()} {s.name}" for s in steps]
        return ScenarioPlan(name, item.name, template.feature.name, tags, lines), [(s.type, s.name) for s in steps]
