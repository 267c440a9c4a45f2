"""How a site file names a service. Secrets are never in the file: it names the variables that hold them."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, model_validator

from pagedrill.model.config.schema import Duration, Misfit, Schema, matching


def _url(text: str) -> str:
    """No message repeats the text, which may hold a secret."""
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s\x00-\x1f]", text):
        raise ValueError("write an address that starts with http:// or https://")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("leave credentials and parameters out of the address; name a variable under 'token_env'")
    return text.rstrip("/")


Url = Annotated[str, AfterValidator(_url)]
_NOT_THE_SECRET = "write the name of an environment variable in capitals, never the secret itself"
Variable = Annotated[str, matching(r"[A-Z_][A-Z0-9_]{0,63}", _NOT_THE_SECRET)]


class Endpoint(Schema):
    """A service. With a `username`, the secret in `token_env` is its password. Files are relative to the site file."""

    url: Url
    token_env: Variable | None = None
    username: str = ""
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    timeout: Duration = 10

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.username and not self.token_env:
            raise Misfit("name the variable that holds this user's password under 'token_env'", "username")
        if self.key_file and not self.cert_file:
            raise Misfit("a 'key_file' needs its 'cert_file'", "key_file")
        return self
