"""Debian's Pushgateway on loopback."""

from contextlib import contextmanager

from test_real_exporters import program

from pagedrill.binaries.process import serve


@contextmanager
def pushgateway(folder):
    with serve("Pushgateway", program("pushgateway"), ["--persistence.file="], folder) as server:
        yield server
