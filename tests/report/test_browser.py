"""Both reports in headless Chromium: what they show, and that they neither run a vendor's text nor reach out."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
from bench import XID, XID_RULE
from playwright.sync_api import expect, sync_playwright

from pagedrill.binaries.allure import locate_allure
from pagedrill.binaries.programs import Unusable
from pagedrill.report.allure.allure_page import offline
from reports import ALLURE, allure_statuses, pagedrill

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
MARKUP = "</title></script></style>\"'><img src=x onerror=window.hacked=1><script>window.hacked=1</script>"

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture(scope="module")
def generator():
    try:
        return locate_allure(print)
    except Unusable as error:
        pytest.skip(str(error))


@contextmanager
def opened(browser, file):
    """With its policy switched off, so that the policy cannot be all that keeps the page harmless."""
    with browser.new_context(bypass_csp=True, viewport={"width": 1280, "height": 800}) as context:
        page, trouble = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        inside = re.compile(f"data:|blob:|{re.escape(file.as_uri())}")
        page.on("request", lambda request: inside.match(request.url) or trouble.append(request.url))
        page.goto(file.as_uri())
        yield page
        assert [frame.evaluate("window.hacked") for frame in page.frames] == [None] * len(page.frames)
        assert trouble == []


def shows(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=60_000)


def two_nights(bench):
    reports = bench.folder / "nights"
    accepted = shutil.copytree(bench.run().folder, reports / "first")
    bench.replace("rules/fabric.yml", "for: 2m", "for: 11m")
    return accepted, shutil.copytree(bench.run().folder, reports / "second")


def test_the_acceptance_report_gives_its_verdict_on_the_first_screen_and_prints_whole(bench, browser):
    for folder, verdict, advice in zip(
        two_nights(bench), ("Accepted", "Rejected"), ("Nothing", "shorter"), strict=True
    ):
        first_screen = {"#verdict": verdict, "#next": advice, "#basis": "A rehearsal", "#assumed": "addresses"}
        first_screen["#proved"] = "32 GPUs"
        with opened(browser, folder / "acceptance.html") as page:
            for part, text in first_screen.items():
                expect(page.locator(part)).to_contain_text(text)
                expect(page.locator(part)).to_be_in_viewport(ratio=1)
            targets = page.evaluate("[...document.links].map(a => !!document.getElementById(a.hash.slice(1)))")
            assert all(targets) and page.locator("script").count() == 0
            timeline = page.locator(f"details:has-text('{XID}') svg")
            expect(timeline).to_be_hidden()
            page.emulate_media(media="print")
            expect(timeline).to_be_visible()
            page.set_viewport_size({"width": 695, "height": 1000})  # A4 within its margins
            assert page.evaluate("document.documentElement.scrollWidth") <= 695
            assert 6 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 16
            page.emulate_media(media="screen")
            page.set_viewport_size({"width": 360, "height": 800})
            assert page.evaluate("[map, times].map(part => part.scrollWidth - part.clientWidth)") == [0, 0]


def test_the_allure_report_agrees_with_the_summary_and_shows_the_trend(bench, browser, generator):
    for folder, verdict in zip(two_nights(bench), ("accepted", "rejected"), strict=True):
        assert pagedrill("report", folder).exit_code == 0
        summary = json.loads((folder / "summary.json").read_text())
        assert summary["verdict"] == verdict
        assert allure_statuses(folder) == {each["id"]: ALLURE[each["verdict"]] for each in summary["scenarios"]}
        with opened(browser, folder / "allure-report.html") as page:
            for text in (f"{verdict.upper()}: reference", "Fabric", "prometheus 2|prometheus 3"):
                shows(page, re.compile(text))
    assert pagedrill("report", folder, "--check").exit_code == 0
    with opened(browser, folder / "allure-report.html") as page:
        page.get_by_text("Categories").first.click()
        shows(page, re.compile("^late$"))
        page.get_by_text("Results").first.click()
        shows(page, "Clause 3.1: Degrading fabric links")
        page.get_by_text("bit error rate climbs").first.click()
        shows(page, "Then the contracted desk is paged in time")
        page.get_by_text("Page to the infrastructure desk").first.click()
        shows(page, "effective bit error rate")
        page.get_by_text("Timeline: ").first.click()
        page.wait_for_function("[...document.images].some(image => image.naturalWidth > 100)")
        expect(page.get_by_text("History").first.locator("..")).to_contain_text("1")


def test_the_allure_report_opens_when_the_browser_pauses_before_reading_its_data(bench, browser, generator):
    outcome = bench.run("features/", "-k", "XID")
    folder = outcome.folder
    assert pagedrill("report", folder).exit_code == 0
    whole = (folder / "allure-report.html").read_text()
    pause = whole.rindex("<script", 0, whole.index("window.allureReportDataReady = false"))
    (start := bench.folder / "start.html").write_text(whole[:pause])

    with opened(browser, start) as page:
        page.locator("#allure-app-loader").wait_for(state="detached")  # the application has started
        page.wait_for_timeout(1000)
        for script in re.findall(r"<script[^>]*>(.*?)</script>", whole[pause:], re.DOTALL):
            page.add_script_tag(content=script)
        shows(page, f"{outcome.summary['verdict'].upper()}: reference")


def test_markup_in_a_title_a_label_or_an_annotation_shows_as_text(bench, browser, generator):
    labels, annotations = {"note": f"label {MARKUP}"}, {"summary": f"annotation {MARKUP}"}
    rule = {"expr": "count(DCGM_FI_DEV_XID_ERRORS > 0)", "labels": labels, "annotations": annotations}
    bench.rules(XID_RULE | rule)
    bench.path("rules/test.yml").rename(bench.path("rules/<img src=x onerror=window.hacked=1>.yml"))
    bench.routing({"webhook_configs": [{"url": "https://pager.example"}]})
    bench.replace("contract.yaml", "title: Fatal GPU errors", f"title: {json.dumps(f'clause {MARKUP}')}")
    waiver = {"clause": "2.1", "reason": f"reason {MARKUP}", "expires": "2099-01-01"}
    bench.set("contract.yaml", title=f"contract {MARKUP}", region=f"region {MARKUP}", waivers=[waiver])
    bench.replace("site.yaml", "name: reference", f"name: {json.dumps(f'site {MARKUP}')}")
    bench.only_feature(
        f"""
        Feature: feature {MARKUP}
          Scenario: scenario <img src=x onerror=window.hacked=1>
            When a GPU reports XID 79
            Then the page names what the contract requires
        """
    )
    folder = bench.run().folder
    assert pagedrill("report", folder).exit_code == 0

    with opened(browser, folder / "acceptance.html") as page:
        for source in ("site", "contract", "clause", "region", "reason", "feature", "label", "annotation"):
            shows(page, f"{source} {MARKUP}")
        assert page.locator("img, script").count() == 0
    with opened(browser, folder / "allure-report.html") as page:
        shows(page, f"site {MARKUP}")
        shows(page, f"clause {MARKUP}")
        page.get_by_text("scenario <img").first.click()
        for attachment in ("Timeline: ", "Page to the infrastructure desk"):
            page.get_by_text(attachment).first.click()
        shows(page, f"label {MARKUP}")


def test_a_page_that_would_load_something_from_outside_is_refused():
    with pytest.raises(Unusable, match="would contact another site"):
        offline('<head></head><script defer src="https://other.example/a.js"></script>')
