"""The HTTP server behind the webhooks. It answers at once, since a slow receiver stalls Alertmanager's whole group."""

import base64
import hmac
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from pagedrill.clients.pagers.webhook import Webhook
from pagedrill.http_server import HttpServer, body_of, listening
from pagedrill.model.errors import DrillError

LARGEST_BODY = 16 * 2**20
LONGEST_CALL = 10.0


class _Server(HttpServer):
    most_callers = 256

    def __init__(self, host: str, port: int, webhooks: Mapping[str, Webhook]) -> None:
        self._webhooks = webhooks
        super().__init__(self._answer, listening(host, port), LONGEST_CALL)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """A call that waited unseen in the kernel's queue would pass for quiet."""
        if self.places.acquire(blocking=False):
            return True
        for webhook in self._webhooks.values():
            webhook.miss("was turned away, because too many came at once")
        return False

    def _answer(self, request: Request) -> Response:
        status = self._deliver(request) if request.method in ("POST", "PUT") else 501
        return Response(b"", status, {"WWW-Authenticate": 'Basic realm="pagedrill"'} if status == 401 else {})

    def _deliver(self, request: Request) -> int:
        offered = _offered_token(request.headers.get("Authorization", ""))
        opened = [hook for hook in self._webhooks.values() if hmac.compare_digest(offered, hook.token.encode())]
        named = self._webhooks.get(request.path.strip("/"))
        if named is None and opened:
            for webhook in opened:
                webhook.miss("had its token, but a path that names no source")
            return 404
        if named is None or named not in opened:
            for webhook in [named] if named else self._webhooks.values():
                webhook.refuse()
            return 401
        with named.arriving():
            try:
                return 200 if named.receive(body_of(request, LARGEST_BODY), "json" in request.mimetype) else 400
            except RequestEntityTooLarge:
                named.miss(f"was larger than {LARGEST_BODY // 2**20} MB")
                return 413
            except BadRequest:
                named.miss("did not arrive whole")
                return 400


def _offered_token(authorization: str) -> bytes:
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""


@contextmanager
def listen(address: str, webhooks: Mapping[str, Webhook]) -> Iterator[None]:
    """Serve each webhook at /<its name>."""
    host, _, port = address.rpartition(":")
    try:
        server = _Server(host.strip("[]"), int(port), webhooks)
    except DrillError as error:
        raise DrillError(f"the webhook '{next(iter(webhooks))}' {error}") from None
    for webhook in webhooks.values():
        webhook.address = f"{host}:{server.port}"
    with server.running("the webhook server"):
        yield
