"""Take secrets and local folders out of results. It happens after judging, so it cannot change a verdict."""

import re
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

Value = TypeVar("Value")

HIDDEN = "[hidden]"
_SHORTEST = 6
# What stands where a secret was taken out. Hiding these would garble other text, and protect nothing.
_PLACEHOLDERS = {"secret", "<secret>", "password", "changeme", "example", "redacted", "alertmanager", "prometheus"}
# Fields that hold one of a few words of our own, or the digest of a file.
_OWN_WORDS = {"verdict", "how", "setback", "kind", "channel", "target", "role", "sha256"}
_SECRET_NAME = r"[\w-]*(?:token|secret|passw(?:or)?d|api_?key|access_?key|routing_key|service_key|signature)"
_RECOGNISABLE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://)[^\s/@:]*:[^\s/]+(?=@)",
        rf"([?&;](?:{_SECRET_NAME}|key|sig|auth)=)[^\s&#\"'<>]+",
        rf"(\b{_SECRET_NAME}\"? ?[:=] ?\"?)(?!\[hidden|\d*\.\d)[^\s\"&]{{{_SHORTEST},}}",
        r"(\b(?:bearer|basic|geniekey) )(?=\S*\d)[\w.~+/=-]{16,}",
        r"(hooks\.slack\.com/|discord(?:app)?\.com/api/webhooks/|webhook\.office\.com/|api\.telegram\.org/)[^\s\"'<>]+",
    )
]
_SECRET_LABEL = re.compile(_SECRET_NAME, re.IGNORECASE)
_CUT_OFF = re.compile(r'\S+(?=\.\.\.")')


class Redaction:
    """A plain word that occurs in the `ordinary` text is not hidden, even if someone chose it as a password."""

    def __init__(self, secrets: Iterable[str], folders: Iterable[Path], ordinary: str = "") -> None:
        kept = {s for s in secrets if len(s) >= _SHORTEST and s.lower() not in _PLACEHOLDERS}
        self._secrets = sorted((s for s in kept if not (s.isalpha() and s in ordinary)), key=len, reverse=True)
        local = sorted({str(each) for f in folders for each in (f.absolute(), f.resolve())} - {"/"}, key=len)
        # A folder at the top, such as /scratch, could as well be a mount in the cluster. A path below it is hidden.
        forms = [re.escape(name) + (r"(?![\w.-])" if name.count("/") > 1 else "(?=/)") for name in reversed(local)]
        self._folders = re.compile(rf"(?<![\w.-])(?:{'|'.join(forms) or '(?!)'})")
        self._text = cache(self._redacted)

    def __call__(self, value: Value) -> Value:
        return cast(Value, self._apply(value))

    def _apply(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if isinstance(value, Enum) else self._text(str(value))
        if isinstance(value, dict):
            return {self._apply(key): self._labelled(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self._apply(item) for item in value]
            return tuple(items) if isinstance(value, tuple) else items
        if is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in fields(value) if field.name not in _OWN_WORDS]
            return replace(value, **{name: self._apply(getattr(value, name)) for name in names})
        return value

    def _labelled(self, key: str, value: object) -> object:
        is_secret = isinstance(value, str) and len(value) >= _SHORTEST and _SECRET_LABEL.fullmatch(key)
        return HIDDEN if is_secret else self._apply(value)

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        if '..."' in text:
            text = _CUT_OFF.sub(self._without_a_secrets_start, text)
        for pattern in _RECOGNISABLE:
            text = pattern.sub(rf"\1{HIDDEN}", text)
        # A file's name need not be valid Unicode, but what is written must be.
        return self._folders.sub("…", text).encode(errors="replace").decode()

    def _without_a_secrets_start(self, match: re.Match[str]) -> str:
        """A finding can quote the start of a message, and end in the middle of a secret or a password in a link."""
        word = re.sub(r"(://[^/:]*:)[^/@]*$", rf"\1{HIDDEN}", match[0])
        for start in range(len(word) - 2):
            if any(secret.startswith(word[start:]) for secret in self._secrets):
                return word[:start] + HIDDEN
        return word
