"""JSON over HTTP, with retries. No error quotes a reply, an address or a header, since any may hold a secret."""

import base64
import logging
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from pagedrill.library_logs import library_logs_muted
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import DrillError, Unavailable

log = logging.getLogger(__name__)

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONGEST_PAUSE = 60
# A Date header has whole seconds, so a smaller difference cannot be told from none.
_SMALLEST_SKEW = 2


class Refusal(Unavailable):
    """The service answered, and asking again would not change its mind."""

    def __init__(self, service: str, status: int) -> None:
        hint = {401: "; check the credentials", 403: "; check what the credentials may do"}.get(status, "")
        super().__init__(f"{service} answered with status {status}{hint}.")
        self.status = status


def secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise DrillError(f"the environment variable {variable} is not set")
    if not (value.isascii() and value.isprintable()):
        raise DrillError(f"the environment variable {variable} holds a line break or a character that is not ASCII")
    return value


class Client:
    """The connection to one service, which messages call `service`.

    `scheme` goes before the token. `skew` is how far the service's clock is ahead of ours, within `margin`.
    """

    def __init__(
        self,
        service: str,
        endpoint: Endpoint,
        folder: Path = Path(),
        scheme: str = "Bearer ",
        headers: Mapping[str, str] | None = None,
        attempts: int = 3,
    ) -> None:
        self.service = service
        self.skew = 0.0
        self.margin = _SMALLEST_SKEW + 0.5
        self._endpoint = endpoint
        self._attempts = attempts
        self._headers = dict(headers or {})
        if endpoint.token_env:
            token = secret(endpoint.token_env)
            basic = base64.b64encode(f"{endpoint.username}:{token}".encode()).decode()
            self._headers["Authorization"] = f"Basic {basic}" if endpoint.username else scheme + token
        ca, cert, key = (_existing(folder, name) for name in (endpoint.ca_file, endpoint.cert_file, endpoint.key_file))
        self._tls: dict[str, Any] = {"verify": ca or True, "cert": (cert, key) if key else cert or None}

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """For code that takes a reply apart. One of the wrong shape makes the service unavailable."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
            raise Unavailable(f"{self.service} gave a reply that could not be understood.") from None

    def json(self, method: str, path: str, **arguments: Any) -> Any:
        try:
            return self.request(method, path, **arguments).json()
        except (ValueError, RecursionError):
            raise Unavailable(f"{self.service} did not answer with JSON.") from None

    def request(self, method: str, path: str, allow: Collection[int] = (), **arguments: Any) -> requests.Response:
        """Only for requests that are safe to repeat. A status in `allow` is returned like a success."""
        attempt = 1
        while True:
            pause = attempt / 2
            try:
                reply = self._send(method, path, arguments)
            except (OSError, ValueError) as error:  # a host name that cannot be encoded is a bare ValueError
                failure = Unavailable(f"{self.service} {_trouble(error)}.")
                log.debug("%s to %s failed: %s", method, self.service, type(error).__name__)
            else:
                log.debug("%s to %s: status %d", method, self.service, reply.status_code)
                if 200 <= reply.status_code < 300 or reply.status_code in allow:
                    return reply
                if reply.status_code != 429 and reply.status_code < 500:
                    raise Refusal(self.service, reply.status_code)
                failure = Unavailable(f"{self.service} kept answering with status {reply.status_code}.")
                pause = self._asked_pause(reply) or pause
            if attempt >= self._attempts or pause > _LONGEST_PAUSE:
                raise failure
            time.sleep(pause)
            attempt += 1

    def _send(self, method: str, path: str, arguments: dict[str, Any]) -> requests.Response:
        url = self._endpoint.url + path
        with library_logs_muted(), requests.Session() as session:
            session.trust_env = urlsplit(url).hostname not in _LOOPBACK
            sent = time.time()
            # A redirect would take the request, and perhaps a tenant's header, somewhere that the site does not name.
            reply = session.request(
                method,
                url,
                **{**arguments, "headers": self._headers | arguments.get("headers", {})},
                auth=lambda request: request,  # or a .netrc would replace the token
                timeout=self._endpoint.timeout,
                allow_redirects=False,
                **self._tls,
            )
        with suppress(KeyError, ValueError):
            theirs, received = unix_time(parsedate_to_datetime(reply.headers["Date"])) + 0.5, time.time()
            # It was stamped at some moment of the call, so only a stamp outside the call is evidence.
            skew = theirs - min(max(theirs, sent), received)
            self.skew = skew if abs(skew) >= _SMALLEST_SKEW else 0
            self.margin = _SMALLEST_SKEW + 0.5 + received - sent
        return reply

    def _asked_pause(self, reply: requests.Response) -> float:
        # The rate limit's headers come with other statuses too, where they ask for nothing.
        limited = ("ratelimit-reset", "X-RateLimit-Period-In-Sec") if reply.status_code == 429 else ()
        asked = next((reply.headers[name] for name in ("Retry-After", *limited) if name in reply.headers), "")
        if asked.isdecimal():
            return int(asked)
        with suppress(ValueError):
            return max(unix_time(parsedate_to_datetime(asked)) - self.skew - time.time(), 0)
        return 0


def unix_time(stamp: datetime | str) -> float:
    """Of a service's timestamp, which is in UTC unless it says otherwise. Text is read as ISO 8601."""
    moment = stamp if isinstance(stamp, datetime) else datetime.fromisoformat(stamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _existing(folder: Path, name: str) -> str:
    path = folder / Path(name).expanduser()
    if name and not path.is_file():
        raise DrillError(f"'{name}' does not exist")
    return str(path) if name else ""


def _trouble(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "failed the TLS handshake; check 'ca_file' and the client certificate"
    return "did not answer in time" if isinstance(error, requests.Timeout) else "could not be reached"
