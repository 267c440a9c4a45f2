"""Collect `.feature` files directly, so that a user's folder needs no Python."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from pytest_bdd import feature as feature_cache
from pytest_bdd import scenario
from pytest_bdd.gherkin_parser import GherkinDocument
from pytest_bdd.parser import FeatureParser, ScenarioTemplate
from pytest_bdd.parser import Step as BddStep
from pytest_bdd.scenario import find_fixturedefs_for_step, scenario_wrapper_template_registry

from pagedrill.engine.features.feature_files import STAGING_ONLY, Suite
from pagedrill.engine.features.gherkin import Scenario, read_feature, stable_name
from pagedrill.files.feature_names import is_feature_file
from pagedrill.model.errors import InputError, Place
from pagedrill.model.faults.catalogue import DOMAINS
from pagedrill.model.run.plan import Step
from pagedrill.model.run.results import ScenarioHeading
from pagedrill.plugin.bdd_steps import KnownStep
from pagedrill.vendor.credentials import without_link_secrets

# Of pytest's default for `norecursedirs`. A list that lacks any of them is the user's own choice.
_PYTESTS_OWN = {"*.egg", "_darcs", "build", "CVS", "dist", "venv", "{arch}"}


class _AsRead(FeatureParser):
    """Gives pytest-bdd the file as pagedrill has read it, in the cache where its `scenario` and `scenarios` look."""

    def _parse_feature_file(self) -> GherkinDocument:
        return GherkinDocument.from_dict(read_feature(Path(self.abs_filename)).document)

    @classmethod
    def cache(cls, path: Path) -> None:
        feature = cls(str(path.parent), path.name).parse()
        feature_cache.features[feature.filename] = feature


class FeatureFile(pytest.Module):
    """A feature file as a module that holds one test for each scenario."""

    def _getobj(self) -> ModuleType:
        try:
            scenarios = read_feature(self.path).scenarios
            for step in (step for each in scenarios for step in each.steps if not self._is_defined(step)):
                raise InputError(Place(self.path, step.line), KnownStep.vocabulary.why_unknown(step))
        except InputError as error:
            raise self.CollectError(f"pagedrill: {without_link_secrets(str(error))}") from None
        for tag in sorted({tag for each in scenarios for tag in each.tags}):
            self.config.addinivalue_line("markers", f"{tag}: a tag in a feature file")
        _AsRead.cache(self.path)
        module = ModuleType(self.path.stem)
        for name in dict.fromkeys(each.name for each in scenarios):
            test: Any = scenario(self.path.name, name, features_base_dir=str(self.path.parent))(lambda: None)
            test.__test__ = True
            setattr(module, name, test)
        return module

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def _is_defined(self, step: Step) -> bool:
        """By pagedrill, or by a pytest-bdd step of the user's own."""
        if KnownStep.vocabulary.meaning(step.kind, step.text):
            return True
        as_bdd = BddStep(step.text, step.kind, 0, step.line, step.keyword)
        return any(find_fixturedefs_for_step(as_bdd, self.session._fixturemanager, self))


def _template(item: pytest.Item) -> ScenarioTemplate | None:
    return scenario_wrapper_template_registry.get(item.obj) if isinstance(item, pytest.Function) else None


class Collection:
    """Collects the scenarios, and notes which of the suite's were `chosen`, by pytest's id, and which `left_out`."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.chosen: dict[str, ScenarioHeading] = {}
        self.left_out: list[str] = []
        self._folders = {folder for file in suite.files for folder in file.parents}
        self._broken = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for fault in DOMAINS:
            session.config.addinivalue_line("markers", f"{fault}: a fault in pagedrill's catalogue")
        session.config.addinivalue_line("markers", f"{STAGING_ONLY}: collected only for --drill-target=staging")
        # A leftover `scenarios()` file may be imported first, and must find the text as pagedrill reads it.
        for file in dict.fromkeys(each.file for each in self.suite.inventory.due):
            _AsRead.cache(file)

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
        items[:] = [item for item in items if not any(map(item.get_closest_marker, self.suite.inventory.not_due))]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        scenarios = {item: self.scenario_of(item) for item in session.items if isinstance(item.parent, FeatureFile)}
        taken: set[str] = set()
        for item, each in scenarios.items():
            name = f"{stable_name(item.path)}::{item.name}"
            tags = sorted({mark.name for mark in item.iter_markers()} - {"parametrize", "usefixtures"})
            heading = replace(each.heading, id=item.nodeid if name in taken else name, title=item.name, tags=tags)
            self.chosen[item.nodeid] = heading
            taken.add(heading.id)
        self.left_out = self.suite.inventory.left_out(scenarios.values())

    def scenario_of(self, item: pytest.Item) -> Scenario:
        template = _template(item)
        row = item.callspec.params.get("_pytest_bdd_example", {}) if hasattr(item, "callspec") else {}
        own = read_feature(item.path).scenarios
        return next(each for each in own if template and (each.name, each.row) == (template.name, row))
