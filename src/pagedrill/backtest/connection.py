"""The command's options for reaching a Prometheus. Each is named after its key under `staging.prometheus`."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from pagedrill.model.config.staging_settings import Tenanted
from pagedrill.model.errors import DrillError


@dataclass(frozen=True)
class Connection:
    """What was typed. An option that was not given is empty."""

    url: str = ""
    token_env: str = ""
    username: str = ""
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    flavour: str = ""
    tenant: str = ""
    timeout: str = ""

    def endpoint(self, of_the_site: Tenanted | None) -> Tenanted:
        """The site's settings fill the gaps, but only for its own server: its token must reach no other."""
        if not (self.url or of_the_site):
            raise DrillError("name the server with --from-prometheus, or under staging.prometheus in the site")
        typed = {key: str(v.absolute()) if isinstance(v, Path) else v for key, v in vars(self).items() if v}
        settings: dict[str, object] = {"timeout": "2m"}
        if of_the_site and (not self.url or _origin(self.url) == _origin(of_the_site.url)):
            stated = of_the_site.model_dump(exclude_unset=True, exclude_defaults=True)
            settings |= stated | ({"timeout": f"{of_the_site.timeout:f}s"} if "timeout" in stated else {})
        try:
            return Tenanted.model_validate(settings | typed)
        except ValidationError as error:
            # Pydantic's own text would repeat the value, which may be a secret.
            first = error.errors()[0]
            key = str(next(iter(first["loc"]), "")).replace("url", "from_prometheus").replace("_", "-")
            cause = first["msg"].removeprefix("Value error, ")
            raise DrillError(f"--{key}: {cause}" if key else cause) from None


def _origin(url: str) -> tuple[str, ...]:
    try:
        return urlsplit(url.lower())[:2]
    except ValueError:
        return ()
