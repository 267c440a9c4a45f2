"""junit.xml, for CI systems."""

from xml.etree import ElementTree

from pagedrill.model.run.results import Run
from pagedrill.report.cases import cases, explanation, headline, printable

_ELEMENTS = {"fail": "failure", "inconclusive": "error", "not_shown": "skipped", "out_of_scope": "skipped"}


def junit_xml(run: Run) -> bytes:
    scenarios = cases(run)
    elements = [_ELEMENTS.get(scenario.verdict) for scenario in scenarios]
    root = ElementTree.Element("testsuites")
    suite = _add(
        root,
        "testsuite",
        name=f"pagedrill: {run.subject}",
        tests=len(scenarios),
        failures=elements.count("failure"),
        errors=elements.count("error"),
        skipped=elements.count("skipped"),
        time=f"{run.wall_s:.1f}",
    )
    _add_properties(suite, subject=run.subject, verdict=run.verdict, target=run.target)
    for scenario, element in zip(scenarios, elements, strict=True):
        took = sum(step.stopped - step.started for step in scenario.steps)
        case = _add(suite, "testcase", classname=scenario.heading.feature, name=scenario.title, time=f"{took:.2f}")
        _add_properties(case, id=scenario.id, verdict=scenario.verdict, clauses=", ".join(scenario.clauses))
        if element:
            outcome = _add(case, element, type=scenario.verdict, message=headline(scenario.finding))
            outcome.text = explanation(scenario)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: printable(str(value)) for name, value in attributes.items()})


def _add_properties(parent: ElementTree.Element, **values: str) -> None:
    properties = _add(parent, "properties")
    for name, value in values.items():
        _add(properties, "property", name=name, value=value)
