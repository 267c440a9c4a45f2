"""How every HTML page is filled in. Each value is escaped, so a vendor's text stays text."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pagedrill.model.durations import spoken
from pagedrill.report.cases import printable


def templates_of(*packages: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in packages]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_control_characters,
    )
    environment.filters["spoken"] = spoken
    return environment


def _without_control_characters(value: object) -> object:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return "\n".join(map(printable, str(value).split("\n"))) if is_plain_text else value
