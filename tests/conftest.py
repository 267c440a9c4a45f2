import gc
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import answers
import forked
import pytest
import shortcuts
from bench import Bench
from rigs.vendor import vendor_stack

from pagedrill.binaries import locate

# These test how the binaries are driven, often with a part of pagedrill replaced, so they reuse no answer.
ENGINE_TESTS = ("binaries", "rehearsal", "sandbox")
REAL_TIME_TESTS = ("test_lab", "test_staging", "test_routing_differential", "test_scrape_differential")
_inspect = shortcuts.once_for_each_file(locate.inspect)


def pytest_configure(config):
    """This runs before any worker starts, so they all inherit the environment and share one fork server."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each new Python would compile everything again
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's idle threads spin for a while after each import
    os.environ["PAGEDRILL_RESULT_CACHE"] = "off"  # a test that wants one gives it a folder of its own
    gc.set_threshold(20_000)  # by default Python spends much of its time looking for garbage among imported modules
    if forked.FOLDER not in os.environ:
        running = ExitStack()
        config.add_cleanup(running.close)
        running.enter_context(forked.server())


@pytest.fixture(scope="session")
def tools():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(locate, "inspect", _inspect)
        return locate.locate_tools(print)


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_reaches_children():
    """A script's background job ignores SIGINT, and so would every run that a test means to interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def bench(request, tmp_path, tools, monkeypatch):
    monkeypatch.setattr(locate, "inspect", _inspect)
    if request.path.parent.name not in ENGINE_TESTS:
        answers.reuse(Path(os.environ[forked.FOLDER]), monkeypatch.setattr)
    return Bench(tmp_path)


@pytest.fixture
def vendor(bench, tools):
    with vendor_stack(bench, tools) as stack:
        yield stack


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests in real time mostly wait. Four workers take them from the start, while the others keep the cores busy."""
    waiting = [item for item in items if item.path.name.startswith(REAL_TIME_TESTS)]
    for number, item in enumerate(waiting):
        item.add_marker(pytest.mark.xdist_group(f"waiting-{number % 4}"))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def mixed(bench):
    """Two nodes each of H100s, of A100s and for logins. Each keyword changes the keys of one type."""
    for job, hosts, port in (("dcgm", "h1 h2 a1 a2", 9400), ("node", "h1 h2 a1 a2 login1 login2", 9100)):
        bench.write(f"targets/{job}.yml", f"- targets: [{', '.join(f'{host}:{port}' for host in hosts.split())}]")
    types = {
        "login": {
            "role": "login",
            "hosts": ["login1", "login2"],
            "interfaces": {"bond0": "25G", "eno2": "uncabled"},
            "exporters": {"node": {"collectors": ["systemd"]}},
        },
        "h100": {"hosts": "h[1-2]", "gpus": 2, "gpu_model": "H100", "ports": {"mlx5_[0-1]": 400, "mlx5_2": "uncabled"}},
        "a100": {"hosts": "a[1-2]", "gpus": 2, "gpu_model": "A100", "ports": {"mlx5_[0-1]": "HDR"}},
    }

    def use(**changes):
        bench.set(
            "site.yaml", fleet=None, node_types={name: keys | changes.get(name, {}) for name, keys in types.items()}
        )
        return bench

    return use
