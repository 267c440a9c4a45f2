"""mend.html: one file with no scripts."""

import re

from markupsafe import Markup, escape

from pagedrill.mend.repair import Repair
from pagedrill.report.html_templates import templates_of

_KINDS = {"+": "added", "-": "removed", "@": "skip"}


def mend_html(repair: Repair) -> str:
    environment = templates_of(__package__)
    environment.filters |= {"lines": _lines, "prose": _prose}
    return environment.get_template("page.html").render(repair=repair)


def _lines(diff: str) -> list[tuple[str, str]]:
    """Each with its kind."""
    lines = [line.removesuffix("\r") for line in diff.split("\n")[:-1] if not line.startswith(("--- a/", "--- /dev"))]
    return [("file", line[6:]) if line.startswith("+++ b/") else (_KINDS.get(line[:1], ""), line) for line in lines]


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))
