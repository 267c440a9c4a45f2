import pytest
from bench import Bench

from pagedrill.binaries.locate import locate_tools


@pytest.fixture(scope="session")
def tools():
    return locate_tools(print)


@pytest.fixture
def bench(tmp_path, tools):
    return Bench(tmp_path)
