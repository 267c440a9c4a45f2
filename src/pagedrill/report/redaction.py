"""Take secrets and local folders out of results. It happens after judging, so it cannot change a verdict."""

import codecs
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pagedrill.vendor.credentials import HIDDEN, NAME_OF_A_SECRET, without_link_secrets

Value = TypeVar("Value")

_SHORTEST = 6
# What stands where a secret was taken out. Hiding these would garble other text, and protect nothing.
_PLACEHOLDERS = {"secret", "<secret>", "password", "changeme", "example", "redacted", "alertmanager", "prometheus"}
# Fields that hold one of a few words of our own, or the digest of a file.
_OWN_WORDS = {"verdict", "how", "setback", "kind", "channel", "target", "role", "sha256", "fault", "faults"}
# The contract is prose that people sign, in which "Signature: required" is no secret.
_CONTRACT_FIELDS = {"terms", "contract"}
_LABEL_FIELDS = {"labels", "annotations"}

_IN_A_SETTING = (
    rf"(\b{NAME_OF_A_SECRET}[\"']? *[:=] *[\"']?|--{NAME_OF_A_SECRET} +[\"']?)"
    rf"(?!\[hidden|\d*\.\d)[^\s\"'&]{{{_SHORTEST},}}",
    r"(\b(?:bearer|basic|geniekey) )(?=\S*\d)[\w.~+/=-]{16,}",
    r"((?:\s-u|--user)[ =][\"']?[\w.@-]+:)[^\s\"']+",
)
_CUT_OFF = re.compile(r'(?<!\S)\S+(?=\.\.\.")')


class Redaction:
    """A function that copies any result with its secrets and local folders hidden.

    A secret that is a part of one of the `names` is not hidden: a pager's routing key is often its team's name.
    """

    def __init__(self, secrets: Iterable[str], folders: Iterable[Path], names: Sequence[str] = ()) -> None:
        kept = {s for s in secrets if len(s) >= _SHORTEST and s.lower() not in _PLACEHOLDERS}
        self._secrets = sorted((s for s in kept if not any(s in name for name in names)), key=len, reverse=True)
        local = sorted({str(each) for f in folders for each in (f.absolute(), f.resolve())} - {"/"}, key=len)
        # A folder at the top, such as /scratch, could as well be a mount in the cluster. A path below it is hidden.
        forms = [re.escape(name) + (r"(?![\w.-])" if name.count("/") > 1 else "(?=/)") for name in reversed(local)]
        self._folders = re.compile(rf"(?<![\w.-])(?:{'|'.join(forms) or '(?!)'})")
        # A file's name need not be valid Unicode, but what is written must be.
        self._text = cache(lambda text, is_prose: self._redacted(text, is_prose).encode(errors="replace").decode())

    def __call__(self, value: Value) -> Value:
        return cast(Value, self._apply(value, ""))

    def hides_a_secret_in(self, line: str) -> bool:
        return self.of_secrets(line) != line or any(re.search(each, line, re.IGNORECASE) for each in _IN_A_SETTING)

    def _apply(self, value: Any, field: str) -> Any:
        """`field` is the name of the nearest dataclass field around the value."""
        if value is None or isinstance(value, float):  # most are the points of a trace
            return value
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self._text(str(value), field in _CONTRACT_FIELDS)
        if isinstance(value, bytes):
            return self._of_a_file(value)
        if isinstance(value, dict):
            return {self._apply(key, field): self._item(key, item, field) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self._apply(item, field) for item in value]
            return tuple(items) if isinstance(value, tuple) else items
        if is_dataclass(value) and not isinstance(value, type):
            names = [each.name for each in fields(value) if each.name not in _OWN_WORDS]
            return replace(value, **{name: self._apply(getattr(value, name), name) for name in names})
        return value

    def _item(self, key: str, value: Any, field: str) -> object:
        is_secret = field in _LABEL_FIELDS and len(value) >= _SHORTEST and re.fullmatch(f"(?i){NAME_OF_A_SECRET}", key)
        return HIDDEN if is_secret else self._apply(value, field)

    def _redacted(self, text: str, is_of_the_contract: bool) -> str:
        text = self.of_secrets(text)
        for pattern in () if is_of_the_contract else _IN_A_SETTING:
            text = re.sub(pattern, rf"\1{HIDDEN}", text, flags=re.IGNORECASE)
        return self._folders.sub("…", text)

    def _of_a_file(self, content: bytes) -> bytes:
        """Text in any encoding is treated as other text is. A binary file stays whole, unless it holds a secret."""
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            with suppress(UnicodeError):
                content = content.decode("utf-16").encode()
        text = content.decode(errors="surrogateescape")
        return (self.of_secrets(text) if "\0" in text else self._redacted(text, False)).encode(errors="surrogateescape")

    def of_secrets(self, text: str) -> str:
        """Only those that are known or in a link, which leaves the code and the paths of a traceback readable."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        if '..."' in text:
            text = _CUT_OFF.sub(self._without_a_secrets_start, text)
        return without_link_secrets(text)

    def _without_a_secrets_start(self, match: re.Match[str]) -> str:
        """A finding can quote the start of a message, and end in the middle of a secret or a password in a link."""
        word = re.sub(r"(://[^/:]*:)[^/@]*$", rf"\1{HIDDEN}", match[0])
        longest = max(map(len, self._secrets), default=0)
        for start in range(max(len(word) - longest, 0), len(word) - 2):
            if any(secret.startswith(word[start:]) for secret in self._secrets):
                return word[:start] + HIDDEN
        return word
