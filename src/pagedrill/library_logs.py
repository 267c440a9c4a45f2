"""Keep secrets out of what libraries log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_muted = ContextVar("muted", default=False)
for _name in ("urllib3.connection", "urllib3.connectionpool", "docker.auth", "docker.utils.config"):
    logging.getLogger(_name).addFilter(lambda record: not _muted.get())


@contextmanager
def library_logs_muted() -> Iterator[None]:
    """urllib3 logs each URL and any malformed header, and docker the logins in its config. Others' calls still log."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)
