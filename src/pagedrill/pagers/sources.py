"""From a site's settings to the sources that a drill reads."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pagedrill.model.notices import Source
from pagedrill.model.source_settings import SourceSettings, WebhookSettings
from pagedrill.pagers.jira import Jira
from pagedrill.pagers.listener import listen
from pagedrill.pagers.opsgenie import Opsgenie
from pagedrill.pagers.pagerduty import PagerDuty
from pagedrill.pagers.servicenow import ServiceNow
from pagedrill.pagers.webhook import Webhook
from pagedrill.remote.client import secret

_HOSTED: dict[str, Callable[[str, Any, Path], Source]] = {
    "pagerduty": PagerDuty,
    "opsgenie": Opsgenie,
    "jira": Jira,
    "servicenow": ServiceNow,
}


@contextmanager
def open_sources(settings: Mapping[str, SourceSettings], folder: Path) -> Iterator[dict[str, Source]]:
    """Webhooks listen until the block ends. No service is contacted before a source is asked something."""
    sources: dict[str, Source] = {}
    by_address: dict[str, dict[str, Webhook]] = {}
    for name, entry in settings.items():
        if isinstance(entry, WebhookSettings):
            sources[name] = by_address.setdefault(entry.listen, {})[name] = Webhook(name, secret(entry.token_env))
        else:
            sources[name] = _HOSTED[entry.kind](name, entry, folder)
    with ExitStack() as stack:
        for address, webhooks in by_address.items():
            stack.enter_context(listen(address, webhooks))
        yield sources
