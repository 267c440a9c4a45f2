"""Work with allure-pytest: keep what a user attaches to a scenario, and fill `--alluredir` from the run's record.

Left to itself, allure-pytest would show an interrupted scenario as passed, leave out one that was never reached or
whose worker died, and copy secrets from tracebacks. So it reports only the tests that are not scenarios.
"""

import logging
import re
from collections import defaultdict
from pathlib import Path

import allure_commons
import pytest
from allure_commons.logger import AllureFileLogger
from allure_commons.types import AttachmentType
from pydantic import TypeAdapter

from pagedrill.model.errors import DrillError
from pagedrill.model.run.results import Attachment, Run
from pagedrill.plugin.collection import Collection
from pagedrill.report.allure.allure_results import CATEGORIES_FILE, ENVIRONMENT_FILE, allure_results
from pagedrill.report.redaction import Redaction
from pagedrill.report.storage.record import ALLURE_RESULTS

log = logging.getLogger(__name__)

_ATTACHMENTS = TypeAdapter(list[Attachment])
_OUR_LINES = b"\n# pagedrill replaces the lines below.\n"
_Type = AttachmentType | str | None


class AllureBridge:
    """A plugin of both pytest and Allure, on the controller and on each worker. It gathers `attachments` by node id."""

    def __init__(self, config: pytest.Config, redaction: Redaction, out: Path | None, collection: Collection) -> None:
        self._config = config
        self._redaction = redaction
        self._collection = collection
        given = config.getoption("allure_report_dir", None)  # there is no such option with `-p no:allure_pytest`
        self._folder: Path | None = (config.invocation_params.dir / given).resolve() if given else None
        # The run writes its own results folder, and nothing may be added to that.
        self._is_sealed = bool(out and self._folder == (out / ALLURE_RESULTS).resolve())
        self._written: set[str] = set()
        self._running: str | None = None
        self._reporters: list[object] = []  # allure-pytest's listener and writer, which exist with --alluredir
        self.attachments: dict[str, list[Attachment]] = defaultdict(list)

    def write_results(self, run: Run) -> None:
        """Put the redacted run in `--alluredir`, in place of what the last call put there. Other files stay."""
        if not (folder := self._folder) or self._is_sealed:
            return
        try:
            writer = AllureFileLogger(folder)
            others = [file for file in folder.glob("*-result.json") if file.name not in self._written]
            files = allure_results(run, earlier=b"".join(file.read_bytes() for file in others))
            for name in self._written - files.keys():
                (folder / name).unlink(missing_ok=True)
            self._written = set(files)
            if (folder / CATEGORIES_FILE).exists():
                del files[CATEGORIES_FILE]
            theirs = b"".join(file.read_bytes() for file in folder.glob(ENVIRONMENT_FILE)).partition(_OUR_LINES)[0]
            files[ENVIRONMENT_FILE] = theirs + _OUR_LINES + files[ENVIRONMENT_FILE]
            for name, data in files.items():
                writer.report_attached_data(data, name)  # `report_result` would choose a name that we never learn
        except OSError as error:
            raise DrillError(f"cannot write the Allure results to {folder}: {error.strerror}") from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        listener = self._config.pluginmanager.get_plugin("allure_listener")
        plugins = allure_commons.plugin_manager.get_plugins()
        self._reporters = [each for each in plugins if each is listener or isinstance(each, AllureFileLogger)]
        self._config.add_cleanup(lambda: self._listen(False))  # allure-pytest's own cleanup expects to find them
        self._listen(True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        self._running = item.nodeid
        self._listen(self._is_sealed or item.nodeid in self._collection.chosen)

    def _listen(self, is_ours: bool) -> None:
        """Send Allure's calls either to this plugin or to allure-pytest."""
        manager = allure_commons.plugin_manager
        for plugin in (self, *self._reporters):
            if manager.is_registered(plugin):
                manager.unregister(plugin)
        for plugin in [self] if is_ours else self._reporters:
            manager.register(plugin)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Each phase's report carries its attachments from a worker to the controller."""
        if hasattr(self._config, "workerinput"):
            vars(report)["drill_attachments"] = _ATTACHMENTS.dump_json(self.attachments.pop(report.nodeid, []))
        elif sent := getattr(report, "drill_attachments", None):
            self.attachments[report.nodeid] += _ATTACHMENTS.validate_json(sent)

    @allure_commons.hookimpl
    def attach_file(self, source: str | Path, name: str | None, attachment_type: _Type, extension: str | None) -> None:
        file = Path(source)
        self.attach_data(file.read_bytes(), name or file.name, attachment_type, extension or file.suffix)

    @allure_commons.hookimpl
    def attach_data(self, body: str | bytes, name: str | None, attachment_type: _Type, extension: str | None) -> None:
        if not self._running:
            log.warning("allure.attach was called before any scenario began, so no report shows that attachment")
            return
        if isinstance(attachment_type, AttachmentType):
            media_type, extension = attachment_type.mime_type, attachment_type.extension
        else:
            media_type = attachment_type or ("text/plain" if isinstance(body, str) else None)
        content = body.encode(errors="replace") if isinstance(body, str) else bytes(memoryview(body))
        suffix = re.sub(r"[^A-Za-z0-9.]", "", extension or "")[-20:].strip(".") or "attach"
        attachment = Attachment(str(name or "Attachment"), media_type, suffix, content)
        self.attachments[self._running].append(self._redaction(attachment))

    global_attach_file, global_attach_data = attach_file, attach_data
