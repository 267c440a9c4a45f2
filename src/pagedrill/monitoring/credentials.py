"""The secrets in a vendor's files, so that they can be kept out of what is written."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

NAME_OF_A_KEY = r"(?:api|access|secret|private|routing|service)[_-]?key"

_SECRET_KEY = re.compile(rf"(?i)(?:password|secrets?|token|credentials|authorization|{NAME_OF_A_KEY})$")
# Among labels and the like, a `project_key` is no secret.
_ANY_KEY = re.compile(r"(?i)(?:^|[_-])key$")
# A chat or pager address is itself the key to it. These, though, are links for the reader of a message.
_ADDRESS_KEY = re.compile(r"(?:^|_)url$")
_LINK_KEYS = ("client_url", "icon_url", "image_url", "thumb_url", "runbook_url", "dashboard_url")
_SHOWN_SECTIONS = ("actions", "links", "details", "fields", "labels", "annotations", "external_labels")
_QUOTED_IN_TEMPLATE = re.compile(r'\}\}\s*([\w-]{16,})\s*(?=\{\{|$)|"([\w-]{16,})"')


def secrets_in(tree: object, key: str = "", is_shown: bool = False) -> Iterator[str]:
    if isinstance(tree, dict):
        for name, value in tree.items():
            yield from secrets_in(value, str(name), is_shown or key in _SHOWN_SECTIONS)
    elif isinstance(tree, list):
        for item in tree:
            yield from secrets_in(item, key, is_shown)
    elif isinstance(tree, str) and (_SECRET_KEY.search(key) or (_ANY_KEY.search(key) and not is_shown)):
        if "{{" in tree:  # it chooses among keys
            yield from (match[1] or match[2] for match in _QUOTED_IN_TEMPLATE.finditer(tree))
        else:
            yield from (str(tree).strip(), *tree.split()[-1:])  # the latter for `Bearer …`
    elif isinstance(tree, str) and _ADDRESS_KEY.search(key) and not is_shown and key not in _LINK_KEYS:
        yield from _secrets_in_address(tree)


def _secrets_in_address(url: str) -> Iterator[str]:
    if password := re.match(r"\w+://[^/:@]*:([^/]*)@", url):
        yield from (password[1], unquote(password[1]))
    tail = re.sub(r"^\w+://[^/?]*", "", url)
    yield from (word for word in re.findall(r"[\w-]{16,}", tail) if not re.fullmatch(r"[a-z_-]+", word))
