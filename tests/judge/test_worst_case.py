"""The worst of a check's trials decides, and says where, when and how often."""

from dataclasses import replace
from functools import partial

import pytest
from histories import PAGER, alert, delivery, fault, history, lost, silence

from pagedrill.judge.after_the_page import no_early_all_clear
from pagedrill.judge.paging import notified_in_time
from pagedrill.judge.worst_case import worst_case
from pagedrill.model.run.history import Hour, Resolution
from pagedrill.model.run.plan import HistoryCheck
from pagedrill.model.run.results import Obligation
from pagedrill.model.run.trial import ALONE, Coverage, PlaceClass, Span, Timing, Trial

TERMS = {"index": 0, "desk": "noc", "channel": "page", "within": 300}
TOLD = HistoryCheck(
    0, "1", "gpu_xid", "page", partial(notified_in_time, **TERMS), Obligation("told", "noc", "page", 300), within=300
)


def tried(seen, **trial):
    return replace(history(deliveries=[delivery(seen)]) if isinstance(seen, int) else seen, trial=Trial(**trial))


def judged(*histories, scopes=(*ALONE, "company")):
    return worst_case(replace(TOLD, scopes=scopes), histories)[0]


def gpus(names, *spans):
    return PlaceClass("gpu", tuple(Span(first, last, f"n{first}", f"n{last}") for first, last in spans), tuple(names))


@pytest.mark.parametrize(
    ("earliest", "latest", "lags", "share"),
    [
        (240, 300, (60,), 1),
        (270, 330, (60,), 0.5),
        (285, 345, (30, 30), 0.125),
        (300, 360, (60,), 0),
        (310, 370, (60,), 0),
    ],
)
def test_the_latest_phase_decides_and_the_earliest_is_still_reported(earliest, latest, lags, share):
    check = judged(tried(earliest), tried(latest, phase="latest", lags=lags))

    assert check.timing == Timing(earliest, latest, share)
    assert (check.finding.time_to_page, check.finding.margin) == (earliest, 300 - latest)
    assert check.finding.verdict == ("pass" if share == 1 else "fail")


def test_a_page_that_some_phases_miss_has_no_latest_time():
    samples = [tried(seen, phase="sample") for seen in (60, silence(), silence(), silence())]
    check = judged(tried(30), tried(silence(), phase="latest"), *samples)

    assert (check.timing, check.finding.cause) == (Timing(30, None, 0.25), "seen_by_luck")


def test_hours_count_by_their_weight():
    day, night = (
        replace(history(), hour=Hour("Monday", weight=0.7)),
        replace(lost("muted"), hour=Hour("Sunday", weight=0.3)),
    )

    assert judged(day, night).timing.on_time_share == 0.7


def test_a_check_sees_only_its_own_scopes_and_blames_the_plainest_failure():
    crowded = tried(lost("inhibited"), scope="company", setting="behind another")

    assert judged(tried(30), crowded, scopes=ALONE).finding.verdict == "pass"
    assert judged(tried(30), crowded).trial.setting == "behind another"
    assert judged(crowded, tried(400)).finding.code == "late"


def test_a_trial_that_could_not_be_had_spoils_a_pass_and_not_a_failure():
    untried = tried(30, untried="Too many.")

    assert [judged(tried(at), untried).finding.verdict for at in (30, 400)] == ["inconclusive", "fail"]


def test_the_classes_that_fail_are_uncovered():
    seen, blind = gpus("01", (1, 4)), gpus("23", (1, 4))
    check = judged(tried(30, place=seen), tried(silence(), place=blind))

    assert (check.coverage, check.timing.on_time_share) == (Coverage([seen, blind], [blind]), 0)


@pytest.mark.parametrize(
    ("uncovered", "words"),
    [
        ([gpus("23", (1, 2)), gpus("23", (3, 1024))], "GPUs 2-3 of every node: 2,048 of 4,096"),
        ([gpus("0", (1, 2)), gpus("23", (1, 2))], "GPUs 0, 2-3 of n1 to n2: 6 of 4,096"),
        ([gpus("1", (7, 7), (9, 10))], "GPU 1 of n7, n9 to n10: 3 of 4,096"),
    ],
)
def test_who_is_uncovered(uncovered, words):
    assert Coverage([gpus("0123", (1, 1024))], uncovered).who_is_uncovered == words


@pytest.mark.parametrize(
    ("lasting", "repaired", "handed_over_at", "verdict"),
    [
        (True, None, None, "fail"),
        (False, None, None, "pass"),
        (True, 400, None, "pass"),
        (True, None, 480, "pass"),
        (True, None, 560, "fail"),
    ],
)
def test_an_all_clear_is_early_unless_the_fault_is_over_or_another_alert_is_open(
    lasting, repaired, handed_over_at, verdict
):
    second = [replace(delivery(handed_over_at), alerts=[1])] if handed_over_at else []
    seen = history(
        injections=[fault(lasting=lasting, repaired_at=repaired)],
        alerts=[alert(resolved_at=450), alert("Second")],
        deliveries=[delivery(), *second],
        resolutions=[Resolution(500, "pager", [0], [PAGER])],
    )

    assert no_early_all_clear(seen, **TERMS).verdict == verdict
