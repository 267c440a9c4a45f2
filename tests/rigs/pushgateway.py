"""Debian's Pushgateway on loopback."""

from contextlib import contextmanager

from pagedrill.binaries.process import serve
from rigs.debian_exporters import program


@contextmanager
def pushgateway(folder):
    with serve("Pushgateway", program("pushgateway"), ["--persistence.file="], folder) as server:
        yield server
