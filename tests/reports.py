"""Read a run folder's reports, each by the rules of its own format, and call the commands that work on one."""

import base64
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from typer.testing import CliRunner

from pagedrill.cli import app

ALLURE = {"pass": "passed", "fail": "failed", "inconclusive": "broken"}
JUNIT = {"pass": None, "fail": "failure", "inconclusive": "error"}
_VOID = ("meta", "link", "col")


def pagedrill(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


class Page(HTMLParser):
    """acceptance.html as a tree."""

    def __init__(self, folder):
        super().__init__()
        self._builder = ElementTree.TreeBuilder()
        self.feed((folder / "acceptance.html").read_text())
        self.root = self._builder.close()

    def handle_starttag(self, tag, attributes):
        self._builder.start(tag, dict(attributes))
        if tag in _VOID:
            self._builder.end(tag)

    def handle_endtag(self, tag):
        assert self._builder.end(tag).tag == tag

    def handle_data(self, data):
        self._builder.data(data)

    def part(self, id):
        return self.root.find(f".//*[@id='{id}']")

    def text(self, id):
        return words(self.part(id))

    def rows(self, id):
        """The cells of each row in a part, by the text of the first."""
        cells = [[words(cell) for cell in row.findall("td")] for row in self.part(id).iter("tr")]
        return {row[0]: row[1:] for row in cells if row}

    def clause(self, id):
        cells = map(words, self.root.find(f".//tr[@data-clause='{id}']"))
        return dict(zip(("clause", "promised", "measured", "margin", "evidence", "verdict"), cells, strict=True))

    def desks(self, fault):
        cells = self.root.find(f".//tr[@data-fault='{fault}']")[2:]
        return [(cell.get("class").removeprefix("cell").strip(), words(cell)) for cell in cells]

    def scenario(self, title):
        [found] = [each for each in self.part("scenarios").iter("details") if title in each.get("data-scenario")]
        return found

    def drawn(self, title):
        return [text.text for text in self.scenario(title).iter("text")]

    def verdicts(self, key):
        holders = self.root.findall(f".//*[@data-{key}]")
        badges = [next(s for s in each.iter("span") if "badge" in s.get("class")) for each in holders]
        return {each.get(f"data-{key}"): words(badge) for each, badge in zip(holders, badges, strict=True)}


def words(element):
    def pieces(part):
        yield " " * (part.tag in ("p", "li", "td", "h2", "h3", "summary")) + (part.text or "")
        for child in part:
            yield from (*pieces(child), child.tail or "")

    return " ".join("".join(pieces(element)).split())


def assert_all_reports_agree(run):
    summary, page = run.summary, Page(run.folder)
    verdicts = {scenario["id"]: scenario["verdict"] for scenario in summary["scenarios"]}

    def shown(verdicts):
        return {id: verdict.replace("_", " ").capitalize() for id, verdict in verdicts.items()}

    assert words(page.part("verdict").find("p")).lower() == summary["verdict"]
    assert (page.verdicts("clause"), page.verdicts("scenario")) == (shown(run.clauses), shown(verdicts))

    suite = ElementTree.parse(run.folder / "junit.xml").find("testsuite")
    assert suite.find("properties/property[@name='verdict']").get("value") == summary["verdict"]
    junit = {
        case.find("properties/property[@name='id']").get("value"): next((child.tag for child in case[1:]), None)
        for case in suite.iter("testcase")
    }
    assert f"verdict={summary['verdict']}\n" in (run.folder / "allure-results/environment.properties").read_text()
    allure = {result["fullName"]: result["status"] for result in run.allure()}
    assert len(allure) == len(run.allure())
    # A run that did not succeed must show red somewhere, so it may have one case more.
    assert (junit.pop("verdict", None), allure.pop("verdict", None)) in [(None, None), ("error", "broken")]
    assert junit == {id: JUNIT.get(verdict, "skipped") for id, verdict in verdicts.items()}
    assert allure == {id: ALLURE.get(verdict, "skipped") for id, verdict in verdicts.items()}
    assert pagedrill("report", run.folder, "--check").exit_code == 0


def allure_data(folder):
    """The files that the single page carries inside it."""
    page = (folder / "allure-report.html").read_text()
    packed = re.findall(r"""\bd\(["']([^"']+)["'],\s*["']([\w+/=]*)["']\)""", page)
    assert packed
    return {name: base64.b64decode(content) for name, content in packed}


def allure_statuses(folder):
    results = [
        json.loads(data) for name, data in allure_data(folder).items() if re.match("data/test-(results|cases)/", name)
    ]
    return {result["fullName"]: result["status"] for result in results if "status" in result}


def everything_written(folder):
    files = {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}
    packed = allure_data(folder) if "allure-report.html" in files else {}
    return files | {f"packed {name}": data.decode(errors="replace") for name, data in packed.items()}
