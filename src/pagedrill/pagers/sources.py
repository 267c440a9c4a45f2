"""From a site's settings to the sources that a drill reads."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pagedrill.model.notices import Source
from pagedrill.model.source_settings import SourceSettings, WebhookSettings
from pagedrill.pagers.listener import listen
from pagedrill.pagers.webhook import Webhook
from pagedrill.remote.client import secret


@contextmanager
def open_sources(settings: Mapping[str, SourceSettings], folder: Path) -> Iterator[dict[str, Source]]:
    """Webhooks listen until the block ends. No service is contacted before a source is asked something."""
    sources: dict[str, Source] = {}
    by_address: dict[str, dict[str, Webhook]] = {}
    for name, entry in settings.items():
        if isinstance(entry, WebhookSettings):
            sources[name] = by_address.setdefault(entry.listen, {})[name] = Webhook(name, secret(entry.token_env))
    with ExitStack() as stack:
        for address, webhooks in by_address.items():
            stack.enter_context(listen(address, webhooks))
        yield sources
