"""Read back the results that Allure packs into its page. No two pages are alike, so no digest can vouch for one."""

import base64
import json
import re
from typing import Any

from pagedrill.model.run.results import Run
from pagedrill.report.allure.allure_results import STATUS
from pagedrill.report.cases import cases

_PACKED = re.compile(rb"""\bd\(["']([^"']+\.json)["'],\s*["']([\w+/=]*)["']\)""")
# A stored run may hold a page by Allure 2, which says "test-cases" and "uid".
_RESULT = re.compile(rb"data/test-(?:results|cases)/")
_TITLE = re.compile(rb'(?:<title>\s*|"reportName"\s*:\s*")([^\s:<"]*)')
_VERDICTS = {b"ACCEPTED", b"REJECTED", b"INCOMPLETE"}


def shows(page: bytes, run: Run) -> bool:
    """Whether it has the run's verdict in its title, and each scenario's in the results and in the tree of them."""
    try:
        files = [(name, base64.b64decode(content)) for name, content in _PACKED.findall(page)]
        results = [json.loads(data) for name, data in files if _RESULT.match(name)]
        shown = sorted((result["fullName"], result["status"]) for result in results if "status" in result)
        statuses = {result.get("id") or result["uid"]: result["status"] for result in results if "status" in result}
        widgets = [data for name, data in files if not _RESULT.match(name) and b"attachments/" not in name]
        nodes: list[dict[str, Any]] = []
        for data in widgets:
            json.loads(data, object_hook=nodes.append)
        leaves = [(node.get("nodeId") or node.get("uid"), node["status"]) for node in nodes if "status" in node]
        in_the_tree = all(statuses.get(id, status) == status for id, status in leaves)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
    titles = {word for text in (page, *widgets) for word in _TITLE.findall(text)} & _VERDICTS
    due = sorted((case.id, STATUS[case.verdict]) for case in cases(run))
    return titles == {run.verdict.upper().encode()} and shown == due and in_the_tree
