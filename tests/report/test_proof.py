"""A report claims what its run's checks hold, and no more."""

from dataclasses import replace

import pytest
from bench import ROOT
from swept_runs import HALF_BLIND, detail, gpus, page_of, paged, paged_once, run_of

from pagedrill.model.run.results import Code
from pagedrill.model.run.trial import Coverage
from pagedrill.report.proof import Reach, claim_of
from pagedrill.report.storage.record import read_record
from pagedrill.report.terminal import summary_lines, verdict_line

BLIND = paged(None, None, 0, Code.NEVER_TRUE, HALF_BLIND)
UNSURE = paged(30, None, 0, Code.UNSUPPORTED, HALF_BLIND)


def test_an_accepted_run_says_what_it_proved_on_the_page_and_in_the_terminal(tmp_path):
    classes = [gpus(nodes=[span]) for span in ((1, 1), (2, 200), (201, 256))]
    run = run_of(paged(coverage=Coverage(classes)), nodes=256)
    claim = claim_of(run)

    assert (claim.standing, claim.reaches, claim.every_phase) == ("proved", [Reach("gpu", 2048, 3, 0, 0)], True)
    assert "2,048 GPUs in 3 classes, every phase" in claim.headline
    assert claim.headline in page_of(run, tmp_path).text("proved")
    assert [text for text, _ in summary_lines(run, 80)][-2:] == [f"{claim.headline}.", verdict_line(run)]


@pytest.mark.parametrize(
    ("run", "standing", "every_phase"),
    [
        (run_of(paged(), partial=True), "proved_in_part", True),
        (run_of(paged(), doubts=["It broke off."]), "not_proved", False),
        (run_of(BLIND), "not_proved", False),
        (run_of(UNSURE), "not_proved", False),
        (run_of(UNSURE, partial=True), "not_proved", False),
        (run_of(paged(), paged_once()), "proved", False),
        (run_of(paged_once()), "unswept", False),
        (run_of(paged_once(), target="lab"), "live", False),
        (replace(run_of(paged()), scenarios=[], verdict="incomplete"), "nothing", False),
    ],
)
def test_no_other_run_claims_as_much(run, standing, every_phase):
    claim = claim_of(run)

    assert (claim.standing, claim.every_phase) == (standing, every_phase)
    assert ("every phase" in claim.headline) == every_phase


def test_a_place_at_which_several_checks_fail_counts_once_and_apart_from_an_inconclusive_one():
    lower = Coverage(HALF_BLIND.classes, HALF_BLIND.classes[:1])
    run = run_of(BLIND, detail(Code.UNNAMED, coverage=HALF_BLIND), detail(Code.UNSUPPORTED, coverage=lower))

    assert claim_of(run).reaches == [Reach("gpu", 32, 2, failed=16, unshown=16)]


def test_a_fault_that_was_tried_only_at_a_named_place_is_not_claimed_for_the_fleet(tmp_path):
    run = run_of(paged(coverage=None))

    assert [(each.fault, each.place) for each in claim_of(run).attempts] == [("gpu_xid", "GPU 3 on node-2")]
    assert claim_of(run).reaches == [] and claim_of(run_of(paged())).attempts == []
    assert list(page_of(run, tmp_path).rows("attempts").values()) == [["GPU 3 on node-2"]]


@pytest.mark.parametrize("target", ["lab", "staging"])
def test_a_live_run_names_the_one_place_that_it_tried_as_text(tmp_path, target):
    page = page_of(run_of(paged_once(), target=target, host="<script>x</script>"), tmp_path)

    assert "GPU 3 on <script>x</script>" in page.text("proved")
    assert list(page.rows("attempts").values()) == [["GPU 3 on <script>x</script>"]]
    assert (page.part("map"), page.part("times"), page.root.find(".//script")) == (None, None, None)


def test_a_run_of_the_release_is_not_said_to_be_swept(tmp_path):
    page = page_of(read_record(ROOT / "tests/stored/accepted-part-1").run, tmp_path)

    assert (page.part("proved").get("data-standing"), page.part("map"), page.part("times")) == ("unswept", None, None)
