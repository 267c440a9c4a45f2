import signal

import forked
import pytest
import shortcuts
from bench import Bench
from rigs.vendor import vendor_stack

from pagedrill.binaries import locate


@pytest.fixture(scope="session")
def tools():
    return locate.locate_tools(print)


@pytest.fixture(scope="session", autouse=True)
def cheap_starts():
    """Many tests start pytest afresh. Each would compile everything again where bytecode is not written."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads spin for a while after each import
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_reaches_children():
    """A script's background job ignores SIGINT, and so would every run that a test means to interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def fork_servers(cheap_starts, tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    answers = (own if worker_id == "master" else own.parent) / "answers"  # one for all workers, new in each session
    answers.mkdir(exist_ok=True)
    with forked.servers(answers):
        yield


@pytest.fixture
def bench(tmp_path, tools, monkeypatch):
    monkeypatch.setattr(locate, "inspect", shortcuts.trusting(tools, locate.inspect))
    return Bench(tmp_path)


@pytest.fixture
def vendor(bench, tools):
    with vendor_stack(bench, tools) as stack:
        yield stack


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests in real time mostly wait. Four workers take them from the start, while the others keep the cores busy."""
    waiting = [item for item in items if item.path.name.startswith(("test_lab", "test_staging"))]
    for number, item in enumerate(waiting):
        item.add_marker(pytest.mark.xdist_group(f"waiting-{number % 4}"))
