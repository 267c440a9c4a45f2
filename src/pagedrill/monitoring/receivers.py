"""Receivers rebuilt from a list of allowed keys, so that they can reach nothing but our own capture.

Rewriting addresses is not enough: some are compiled in, and proxies, OAuth and `*_file` keys all lead elsewhere.
So only the keys that shape a message are copied. The rest are dropped unread.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagedrill.inputs.yaml_tree import Map, is_true, map_at, maps_at, place_of
from pagedrill.model.errors import InputError, Place, did_you_mean, key_alone

# Most messages carry no labels, so each gets the fingerprints of its alerts in a field that nobody reads.
MARKER = "pagedrill-alerts"
_FINGERPRINTS = (
    "firing.{{ range .Alerts.Firing }}{{ .Fingerprint }}.{{ end }}"
    "resolved.{{ range .Alerts.Resolved }}{{ .Fingerprint }}.{{ end }}"
)

PAGERS = ("pagerduty", "opsgenie", "victorops", "pushover", "incidentio")

_MESSAGE_KEYS = {
    "webhook": "max_alerts",
    "pagerduty": "description severity source class component group details client client_url links images",
    "opsgenie": "message description source details entity responders actions tags note priority update_alerts",
    "slack": "channel username color title title_link pretext text message_text fields short_fields footer fallback "
    "icon_emoji icon_url image_url thumb_url link_names mrkdwn_in actions",
    "email": "to html text headers",
}
_DROPPED_KEYS = {
    "webhook": "url url_file payload",
    "pagerduty": "url routing_key routing_key_file service_key service_key_file",
    "opsgenie": "api_url api_key api_key_file",
    "slack": "api_url api_url_file app_url app_token app_token_file callback_id update_message",
    "email": "from hello smarthost auth_username auth_identity auth_password auth_password_file auth_secret "
    "auth_secret_file require_tls force_implicit_tls tls_config threading",
}
_STAND_INS = (
    *("discord", "incidentio", "jira", "mattermost", "msteams", "msteamsv2", "pushover"),
    *("rocketchat", "sns", "telegram", "victorops", "webex", "wechat"),
)
TYPES = (*_MESSAGE_KEYS, *_STAND_INS)

# Keys whose template can choose who is told.
_DESTINATION_KEYS = (
    *("channel", "to", "routing_key", "service_key", "api_key", "responders", "project"),
    *("to_user", "to_party", "to_tag", "room_id", "topic_arn", "target_arn", "phone_number"),
)
# Keys with which a stand-in's original would have written its own text.
_TEXT_KEYS = {
    *("title", "text", "message", "summary", "description", "subject", "content"),
    *("state_message", "entity_display_name", "payload", "fields", "attachments"),
}

_CREDENTIALS = ("url", "api_url", "webhook_url", "routing_key", "service_key", "api_key", "bot_token", "user_key")
# Any other template in a credential is for the tool that deploys the file.
_READS_THE_ALERT = re.compile(
    r"\{\{.*(\.(Receiver|Status|Alerts|Group|Common|Label|Annotation|Route)|template\s)", re.S
)
_PLACEHOLDER = re.compile(r"|<[^@]*>|\$\{?\w+\}?|\W*(redacted|masked|change_?me|todo|x{3,}|\*+)\W*", re.IGNORECASE)


def key_digest(secret: str) -> str:
    """How a pager key is named in reports and mappings without being shown."""
    return f"key:{hashlib.sha256(secret.encode()).hexdigest()[:8]}"


@dataclass(frozen=True, eq=False)
class Integration:
    """One entry of a receiver. `number` is unique in the config, and is its address on the capture."""

    number: int
    receiver: str
    kind: str
    written: Map
    place: Place

    @property
    def runs_as(self) -> str:
        return self.kind if self.kind in _MESSAGE_KEYS else "webhook"

    @property
    def _is_pagerduty_v1(self) -> bool:
        return self.kind == "pagerduty" and bool(
            self.written.get("service_key") or self.written.get("service_key_file")
        )

    @property
    def picks_destination(self) -> bool:
        keys = ("url",) if self.kind == "webhook" else _DESTINATION_KEYS
        return any(self._is_a_template(key) for key in keys)

    def _is_a_template(self, key: str) -> bool:
        written = str(self.written.get(key))
        return bool(_READS_THE_ALERT.search(written)) if key in _CREDENTIALS else "{{" in written

    def _is_a_placeholder(self, key: str) -> bool:
        written = str(self.written.get(key) or "").strip()
        is_foreign = "{{" in written and not self._is_a_template(key)
        return key in self.written and (is_foreign or bool(_PLACEHOLDER.fullmatch(written)))

    @property
    def has_a_placeholder(self) -> bool:
        return any(map(self._is_a_placeholder, (*_CREDENTIALS, "to")))

    @property
    def message(self) -> dict[str, Any]:
        """The keys that shape what is sent."""
        kept = ["send_resolved", *_MESSAGE_KEYS.get(self.kind, "").split()]
        if self._is_pagerduty_v1:
            kept = ["send_resolved", "description", "details", "client", "client_url"]
        return {key: value for key, value in self.written.items() if key in kept and value is not None}

    @property
    def stand_in(self) -> str:
        if self._is_pagerduty_v1:
            return "PagerDuty's v2 API stood in for v1"
        if self.kind == "webhook" and self.written.get("payload"):
            return "the standard webhook body stood in for a custom payload"
        return f"a webhook stood in for {self.kind}" if self.kind in _STAND_INS else ""

    @property
    def sends_resolved(self) -> bool:
        if (written := self.written.get("send_resolved")) is not None:
            return is_true(written)
        return self.kind not in ("slack", "email", "wechat", "rocketchat")

    @property
    def text_is_faithful(self) -> bool:
        return self.runs_as != "webhook" or not _TEXT_KEYS & set(self.written)

    def rebuilt(self, http: str, smtp: str) -> dict[str, Any]:
        entry = self.message
        url = f"http://{http}/{self.number}/"
        match self.runs_as:
            case "webhook":
                return {"send_resolved": self.sends_resolved, **entry, "url": url}
            case "pagerduty":
                key = self._pager_key("service_key" if self._is_pagerduty_v1 else "routing_key")
                links = [*entry.get("links", []), {"href": MARKER, "text": _FINGERPRINTS}]
                return {**entry, "url": url, "routing_key": key, "links": links}
            case "opsgenie":
                details = {**entry.get("details", {}), MARKER: _FINGERPRINTS}
                return {**entry, "api_url": url, "api_key": self._pager_key("api_key"), "details": details}
            case "slack":
                return {**entry, "api_url": url, "callback_id": _FINGERPRINTS}
            case _:
                headers = {**entry.get("headers", {}), MARKER: _FINGERPRINTS}
                sender = f"{self.number}@pagedrill.invalid"
                if self._is_a_placeholder("to"):
                    entry["to"] = "placeholder@pagedrill.invalid"
                return {**entry, "smarthost": smtp, "from": sender, "require_tls": False, "headers": headers}

    def _pager_key(self, key: str) -> str:
        """A template must run, because it picks the desk. A fixed key need not leave this process."""
        written = str(self.written.get(key) or "")
        return written if self._is_a_template(key) else key_digest(written)


def read_receivers(path: Path, tree: Map) -> dict[str, list[Integration]]:
    receivers: dict[str, list[Integration]] = {}
    count = 0
    for receiver in maps_at(path, tree, "receivers"):
        name = receiver.get("name")
        if not isinstance(name, str):
            raise InputError(place_of(path, receiver), "this receiver has no 'name' (write \"null\" in quotes)")
        if name in receivers:
            raise InputError(place_of(path, receiver), f"there is already a receiver named '{name}'")
        receivers[name] = []
        for kind, entry in _entries(path, receiver):
            receivers[name].append(Integration(count, str(name), kind, entry, place_of(path, entry)))
            count += 1
    return receivers


def _entries(path: Path, receiver: Map) -> Iterator[tuple[str, Map]]:
    for key in receiver:
        if key in ("name", "labels"):
            continue
        kind = key.removesuffix("_configs")
        if kind == key or kind not in TYPES:
            hint = did_you_mean(key, [f"{known}_configs" for known in TYPES])
            cause = f"'{key_alone(key)}' is not a receiver type that pagedrill can keep from the outside world{hint}"
            raise InputError(place_of(path, receiver, key), cause)
        for entry in maps_at(path, receiver, key):
            if kind in _MESSAGE_KEYS:
                _check_keys(path, kind, entry)
            yield kind, entry


def _check_keys(path: Path, kind: str, entry: Map) -> None:
    known = ["send_resolved", "http_config", "timeout", *_MESSAGE_KEYS[kind].split(), *_DROPPED_KEYS[kind].split()]
    for key in entry:
        if key not in known:
            cause = f"unknown key '{key_alone(key)}' in {kind}_configs{did_you_mean(key_alone(key), known)}"
            raise InputError(place_of(path, entry, key), cause)
    # The marker is added to these, so they must have the right shape.
    maps_at(path, entry, "links")
    map_at(path, entry, "details")
    map_at(path, entry, "headers")
