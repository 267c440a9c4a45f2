"""Take the secrets out of a server's replies. Servers mask their own credentials, but not those in a link or label."""

import re
from collections.abc import Collection
from typing import Any

import yaml

from pagedrill.vendor.credentials import HIDDEN, is_a_placeholder, secrets_in, without_link_secrets

_WHOLE, _PART = "<secret>", "hidden"  # an address must still parse
_ACTION = re.compile(r"(\{\{.*?\}\})", re.DOTALL)
_SHORTEST_TOKEN = 8  # a shorter one would be found inside ordinary words


class Mask:
    """`tokens` are the user's own, which a server may have in its config too."""

    def __init__(self, tokens: Collection[str]) -> None:
        self._tokens = tokens

    def text(self, value: str, key: str = "", is_label: bool = False) -> str:
        if is_a_placeholder(value) and "{{" not in value:
            return value
        found = set(filter(None, secrets_in(value, key, is_label)))
        if value.strip() in found:
            return _WHOLE
        for secret in sorted({*found, *self._tokens}, key=len, reverse=True):
            if len(secret) >= _SHORTEST_TOKEN:
                value = value.replace(secret, _PART)
        pieces = _ACTION.split(value)
        pieces[::2] = [without_link_secrets(piece).replace(HIDDEN, _PART) for piece in pieces[::2]]
        return "".join(pieces)

    def tree(self, value: Any, key: str = "") -> Any:
        """For JSON, whose free keys are all names of labels."""
        if isinstance(value, dict):
            return {name: self.tree(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.tree(item, key) for item in value]
        return self.text(value, key, is_label=True) if isinstance(value, str) else value

    def config(self, text: str) -> str:
        """Each value keeps its quoting, so that Go reads it as before."""
        try:
            root = yaml.compose(text, yaml.SafeLoader)
        except yaml.YAMLError:
            raise ValueError from None  # its message would quote the line
        if not isinstance(root, yaml.MappingNode):
            raise TypeError
        self._node(root, "", False, set())
        return str(yaml.serialize(root, width=2**20, allow_unicode=True))

    def _node(self, node: yaml.Node, key: str, is_label: bool, seen: set[yaml.Node]) -> None:
        if node in seen:
            return
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            for name, item in node.value:
                self._node(item, str(name.value), key.endswith("labels") or key.startswith("match"), seen)
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                self._node(item, key, is_label, seen)
        elif node.tag.endswith((":str", ":int")) and (masked := self.text(node.value, key, is_label)) != node.value:
            node.tag, node.value = "tag:yaml.org,2002:str", masked
