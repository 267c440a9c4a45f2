"""Whether a file or a host is the one that the site file means."""

from collections.abc import Sequence
from pathlib import Path

from pagedrill.model.errors import Unreproducible


def site_file(folder: Path, name: str) -> str:
    """A client that misses a file may fall back on one of its own."""
    path = folder / Path(name).expanduser()
    if not path.exists():
        raise Unreproducible(f"'{path.name}', which the site file names, does not exist.")
    return str(path)


def is_called(hostname: str, names: Sequence[str]) -> bool:
    """A bare name is the same as that name in a domain. Two domains are never the same."""
    own = hostname.lower()
    return any(name == own.partition(".")[0] or own in (name, name.partition(".")[0]) for name in map(str.lower, names))


def refuse_other_host(what: str, hostname: str, names: Sequence[str]) -> None:
    if not is_called(hostname, names):
        advice = "if that is the same host, add the name to the method's 'aliases'"
        raise Unreproducible(f"{what} calls itself '{hostname[:80]}', not {names[0]}; {advice}.")
