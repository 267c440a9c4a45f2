"""The Docker engine that a site names, and never the one of the environment."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import requests

from pagedrill.injection.site_checks import refuse_other_host, site_file
from pagedrill.library_logs import library_logs_muted
from pagedrill.model.config.method_settings import DockerAccess
from pagedrill.model.errors import Unavailable, Unreproducible

_TIMEOUT = 20


def tls_files(access: DockerAccess, folder: Path) -> dict[str, str]:
    """By the names of docker's options for them; or nothing."""
    names = {"cacert": "ca", "cert": "cert", "key": "key"} if access.tls_folder else {}
    return {option: site_file(folder, f"{access.tls_folder}/{name}.pem") for option, name in names.items()}


@contextmanager
def engine(access: DockerAccess, folder: Path, node_names: Sequence[str]) -> Iterator[Any]:
    """The SDK's client, once the engine has said that it runs on the node."""
    import docker  # it is slow to import, and few runs need it

    title = f"The Docker engine of {node_names[0]}"
    try:
        files = tls_files(access, folder)
        tls = docker.tls.TLSConfig((files["cert"], files["key"]), files["cacert"], verify=True) if files else False
        with library_logs_muted(), closing(docker.APIClient(access.docker_host, "auto", _TIMEOUT, tls)) as client:
            refuse_other_host(title, client.info()["Name"], node_names)
            yield client
    except docker.errors.NotFound:
        raise Unreproducible(f"{title} has no container {access.container}.") from None
    except docker.errors.APIError as error:
        raise Unreproducible(f"{title} answered with status {error.status_code}.") from None
    except (docker.errors.DockerException, requests.RequestException):
        raise Unavailable(f"{title} could not be reached.") from None


def container_named(client: Any, name: str) -> Any:
    container = client.inspect_container(name)
    # The engine takes a name such as "dc" for the start of any container's id.
    if name not in (container["Name"].lstrip("/"), container["Id"]):
        raise Unreproducible(f"The Docker engine has no container {name}.")
    return container
