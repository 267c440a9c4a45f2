"""Work that every drill would repeat, and that the fork server can do once for them all."""

import importlib
import pickle
import pkgutil
import tempfile
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent.parent / "fixtures"
_DRILLS = {
    FIXTURES / "reference/site.yaml": FIXTURES.parent / "features/gpu.feature::A GPU reports a fatal XID",
    FIXTURES / "small/site/site.yaml": FIXTURES / "small/features/gpu.feature",
}


def once_for_each_file(inspect):
    """An `inspect` that checks a binary again only if its file has changed."""
    checked = {}

    def inspected(name, path):
        if not path.is_file():
            return inspect(name, path)
        key = name, path, path.stat().st_ctime_ns
        checked[key] = checked.get(key) or inspect(name, path)
        return checked[key]

    return inspected


def _once_for_each_text(parse):
    """Each caller gets a copy of its own, which it may change."""
    documents = {}

    def parsed(parser, text):
        documents[text] = documents.get(text) or pickle.dumps(parse(parser, text))
        return pickle.loads(documents[text])

    return parsed


class _Patches:
    """A plugin, because pytest warns of any plugin's module that was imported before it started."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self):
        from gherkin.parser import Parser

        from pagedrill.binaries import locate

        Parser.parse = _once_for_each_text(Parser.parse)
        locate.inspect = once_for_each_file(locate.inspect)


def warm_up():
    """Real drills import, compile and cache all that a drill needs, so nothing has to be listed here."""
    plugins = [_Patches()]
    for site, scenario in _DRILLS.items():
        with tempfile.TemporaryDirectory() as out:
            options = [f"--drill-site={site}", f"--drill-out={out}", "-p", "no:cacheprovider"]
            pytest.main([str(scenario), *options], plugins)
        plugins = []
    for module in pkgutil.walk_packages(importlib.import_module("pagedrill").__path__, "pagedrill."):
        importlib.import_module(module.name)
