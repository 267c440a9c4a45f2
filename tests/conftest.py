import pytest
from bench import Bench
from rigs.vendor import vendor_stack

from pagedrill.binaries.locate import locate_tools


@pytest.fixture(scope="session")
def tools():
    return locate_tools(print)


@pytest.fixture(scope="session", autouse=True)
def cached_bytecode(tmp_path_factory):
    """Hundreds of tests start pytest afresh. Each would compile everything again where bytecode is not written."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture
def bench(tmp_path, tools):
    return Bench(tmp_path)


@pytest.fixture
def vendor(bench, tools):
    with vendor_stack(bench, tools) as stack:
        yield stack
