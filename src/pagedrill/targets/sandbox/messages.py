"""Notifications as each receiver type sends them, and what the real service would make of one."""

import email
import email.policy
import hashlib
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pagedrill.vendor.routing.receivers import MARKER, Integration, key_digest

# Alertmanager 0.33 does not log a failing Slack template: the message goes out with every later field empty.
PARTLY_BLANK = "a template failed, which left the message partly blank and without its channel"

# What each service may take for less than a page. Only its own settings say whether it does.
_LOW_URGENCY = {
    "pagerduty": ("warning", "info"),
    "opsgenie": ("P4", "P5"),
    "victorops": ("WARNING", "INFO"),
    "pushover": ("-1", "-2"),
    "telegram": ("disable_notifications",),
}
# Opsgenie keeps no more than this, so nothing beyond it counts as shown.
_OPSGENIE_LENGTHS = {"message": 130, "description": 15_000, "entity": 512, "note": 25_000}
_OPSGENIE_DETAILS, _OPSGENIE_TAGS, _OPSGENIE_TAG = 8_000, 20, 50


class Refused(Exception):
    """The real service would answer this request with an error."""


@dataclass(frozen=True)
class Message:
    """What one notification tells its reader.

    `incident` is the key under which a pager merges messages. With no fingerprints, it closes that incident.
    `group` is the digest of its group's key, in the types that carry one.
    """

    fingerprints: frozenset[str] = frozenset()
    text: str = ""
    destinations: tuple[str, ...] = ()
    incident: str = ""
    truncated: bool = False
    resolved: frozenset[str] = frozenset()
    group: str = ""
    half_written: bool = False
    low_urgency: str = ""


def group_digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from [f"{key}: {item}"] if isinstance(item, str) else _strings(item)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif value:
        yield str(value)


def _text(*parts: Any) -> str:
    return "\n".join(_strings(list(parts)))


def _marked(marker: str, text: str, destinations: tuple[str, ...], incident: str = "") -> Message:
    firing, _, resolved = (frozenset(re.findall(r"[0-9a-f]{16}", part)) for part in marker.partition("resolved."))
    return Message(firing, text, destinations, incident, resolved=resolved, group=incident.partition("/")[2])


def _key(sent: str) -> str:
    return sent if re.fullmatch(r"key:[0-9a-f]{8}", sent) else key_digest(sent)


def _low_urgency(kind: str, level: str) -> str:
    return f"'{level}' in {kind}" if level in _LOW_URGENCY.get(kind, ()) else ""


def read_stand_in(entry: Integration, body: Any) -> Message:
    """Its own templates were run only to see that they can be. The text is the alerts' labels and annotations."""
    if entry.runs_as == "webhook":
        message, level = read_webhook(body), entry.urgency
    else:
        marker = next(link["text"] for link in body["links"] if link["href"] == MARKER)
        message = _marked(marker, _text(body["payload"]["custom_details"].get("firing")), ())
        message, level = replace(message, group=body["dedup_key"]), body["payload"].get("class", "")
    incident = f"{entry.number}/{message.group}" if entry.merges else ""
    return replace(message, incident=incident, low_urgency=_low_urgency(entry.kind, level))


def read_webhook(body: Any) -> Message:
    firing = [alert for alert in body["alerts"] if alert["status"] == "firing"]
    return Message(
        frozenset(alert["fingerprint"] for alert in firing),
        _text([[alert["annotations"], alert["labels"]] for alert in firing]),
        truncated=bool(body.get("truncatedAlerts")),
        resolved=frozenset(alert["fingerprint"] for alert in body["alerts"] if alert["status"] == "resolved"),
        group=group_digest(body["groupKey"]),
    )


def read_pagerduty(body: Any) -> Message:
    key = _key(body["routing_key"])
    incident = f"{key}/{body['dedup_key']}"
    if body["event_action"] != "trigger":
        return Message(incident=incident, group=body["dedup_key"])
    payload = body["payload"]
    if payload.get("severity") not in ("critical", "error", "warning", "info"):
        raise Refused(f"PagerDuty refuses the severity '{payload.get('severity')}'")
    for required in ("summary", "source"):
        if not payload.get(required, "").strip():
            raise Refused(f"PagerDuty refuses an event whose {required} is empty")
    marker = next(link["text"] for link in body["links"] if link["href"] == MARKER)
    links = [f"{link['text']}: {link['href']}" for link in body["links"] if link["href"] not in (MARKER, "")]
    shown = [payload.get(field) for field in ("summary", "source", "component", "group", "class", "custom_details")]
    message = _marked(marker, _text(shown, links), (key,), incident)
    return replace(message, low_urgency=_low_urgency("pagerduty", payload["severity"]))


def read_opsgenie(body: Any, path: str, authorization: str) -> Message | None:
    key = _key(authorization.removeprefix("GenieKey").strip())
    if closed := re.search(r"/alerts/(\w+)/close", path):
        return Message(incident=f"{key}/{closed[1]}", group=closed[1])
    if not path.endswith("/alerts"):
        return None  # an edit to an open alert, which notifies nobody
    if body.get("priority", "P3") not in ("P1", "P2", "P3", "P4", "P5"):
        raise Refused(f"Opsgenie refuses the priority '{body['priority']}'")
    if not body.get("message", "").strip():
        raise Refused("Opsgenie refuses an alert whose message is empty")
    marker = body["details"].pop(MARKER)
    responders = [who.get("name") or who.get("username") or who.get("id") for who in body.get("responders", [])]
    shown = [body.get(field, "")[:length] for field, length in _OPSGENIE_LENGTHS.items()]
    tags = [tag[:_OPSGENIE_TAG] for tag in (body.get("tags") or [])[:_OPSGENIE_TAGS]]
    text = _text(shown, tags, _text(body["details"])[:_OPSGENIE_DETAILS])
    message = _marked(marker, text, tuple(responders) or (key,), f"{key}/{body['alias']}")
    return replace(message, low_urgency=_low_urgency("opsgenie", body.get("priority", "")))


def read_slack(body: Any) -> Message:
    attachment = body["attachments"][0]
    if not attachment.get("callback_id"):
        raise Refused(PARTLY_BLANK)
    fields = [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or []]
    fields += [f"{button.get('text', '')}: {button.get('url', '')}" for button in attachment.get("actions") or []]
    # `fallback` and the title's link are left out: a reader of the channel does not see them.
    shown = [body.get("text"), *(attachment.get(part) for part in ("pretext", "title", "text", "footer")), fields]
    return _marked(attachment["callback_id"], _text(shown), (body.get("channel", ""),))


def read_email(data: bytes, recipients: list[str]) -> Message:
    # The modern policy would take five times as long over headers that are never read.
    mail = email.message_from_bytes(data)
    shown = [str(email.policy.default.header_fetch_parse("Subject", str(mail["Subject"] or "")))]
    for part in mail.walk():
        if not isinstance(payload := part.get_payload(decode=True), bytes):
            continue
        content = payload.decode(errors="replace")
        if part.get_content_type() == "text/plain":
            shown.append(content)
        elif part.get_content_type() == "text/html":
            visible = re.sub(r"(?s)<(head|style)\b.*?</\1>|<[^>]*>", " ", content)
            shown.append(" ".join(html.unescape(visible).split()))
    # Alertmanager ends the mail even when a template fails half-way, but then without its closing boundary.
    half_written = not data.rstrip().endswith(b"--")
    return replace(_marked(str(mail[MARKER] or ""), _text(shown), tuple(recipients)), half_written=half_written)
