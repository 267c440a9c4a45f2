"""Each check at its edges, on histories that are built by hand. No binary runs here."""

from dataclasses import replace

import pytest
from histories import (
    CHAT,
    CONTROL,
    OTHER_PAGER,
    PAGER,
    ROUTE,
    RULE,
    TICKETS,
    alert,
    blind,
    delivery,
    fault,
    history,
    loss,
    lost,
    reader,
    silence,
)

from pagedrill.judge import service
from pagedrill.judge.after_the_page import no_storm, resolved_in_time
from pagedrill.judge.diagnosis import minding_guesses
from pagedrill.judge.freshness import stays_fresh
from pagedrill.judge.naming import names_action, names_component
from pagedrill.judge.paging import handed_over, no_other_desk_paged, notified_in_time
from pagedrill.judge.payload import no_prompt_leaks
from pagedrill.judge.quiet import stayed_quiet
from pagedrill.judge.worst_case import allowing_for_the_hour, worst_case
from pagedrill.model.faults.fleet import Component
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import (
    Audience,
    BlindSpot,
    Confinement,
    Feed,
    Hour,
    Leak,
    Relabelling,
    Resolution,
    Signal,
    Unwatched,
)
from pagedrill.model.run.notices import Gap, Response
from pagedrill.model.run.plan import HistoryCheck, Kept
from pagedrill.model.run.results import BlamedRule, Code, Finding

PASS = "None None"
OUTAGE = BlindSpot("The pager did not answer.", "Run this again.")
THE_PAGE = 0, "noc", "page", 300
NODE = Component("node", "gpu-node-002", "gpu-node-002", {"hostname": "gpu-node-002"})


def outcome(finding):
    return f"{finding.code} {finding.cause}"


def cases(**by_name):
    return pytest.mark.parametrize(("seen", "expected"), by_name.values(), ids=by_name)


def paged(seen):
    return notified_in_time(seen, *THE_PAGE)


@cases(
    in_time=(history(), PASS),
    on_the_deadline=(history(deliveries=[delivery(300)]), PASS),
    held_by_the_route=(history(deliveries=[delivery(301)]), "late slow_route"),
    held_by_the_rule=(history(alerts=[alert(fired_at=290)], deliveries=[delivery(320)]), "late slow_rule"),
    held_by_an_error=(
        history(
            injections=[fault(readers=[reader(error="x")])], alerts=[alert(fired_at=301)], deliveries=[delivery(330)]
        ),
        "rule_error evaluation_fails",
    ),
    from_the_onset=(history(injections=[fault(onset=100)], deliveries=[delivery(400)]), PASS),
    unsure_clock=(history(deliveries=[delivery(301, margin=2, measured=True)]), "unsupported timing_in_doubt"),
    could_slip=(history(deliveries=[delivery(290, margin=20)]), "unsupported timing_in_doubt"),
    only_a_ticket=(history(deliveries=[delivery(to=TICKETS)]), "wrong_desk routed_elsewhere"),
    nobody_mapped=(history(deliveries=[delivery(to=None)]), "dropped reaches_nobody"),
    low_urgency=(history(deliveries=[delivery(to=replace(PAGER, low_urgency="P5"))]), "unsupported low_urgency"),
    fires_anyway=(history(alerts=[alert(causes=[])]), "no_rule no_reader"),
    only_a_symptom=(history(alerts=[alert(causes=[], symptom_of=[0])]), "no_rule no_reader"),
    unattributed=(history(alerts=[alert(causes=[], doubt="no host")]), "unattributed other_incident"),
    unfaithful=(history(alerts=[alert(limitation="it reads ahead")]), "unsupported not_simulated"),
    no_routing=(history(routed=False, deliveries=[]), "no_routing not_stated"),
    late_on_any_route=(history(routed=False, deliveries=[], alerts=[alert(fired_at=301)]), "late slow_rule"),
    not_started=(replace(silence(), why_not_started="a bad key"), "dropped prometheus_not_started"),
    pager_unheard=(replace(silence(), blind_spots=[OUTAGE]), "source_unavailable not_observed"),
    page_despite_an_outage=(history(blind_spots=[OUTAGE]), PASS),
    silenced=(lost("silenced"), "silenced silenced"),
    inhibited=(lost("inhibited"), "inhibited inhibited"),
    muted=(lost("muted"), "muted muted"),
    failed=(lost("failed"), "delivery_failed sending_failed"),
    merged=(lost("merged"), "dropped taken_for_a_repeat"),
    reminder_due=(lost("merged", may_arrive_at=200), "unsupported timing_in_doubt"),
    crowded_out=(lost("crowded_out"), "unattributed other_incident"),
    not_collected=(silence(signals=[], uncollected="it is off"), "no_signal not_collected"),
    unconfirmed=(silence(signals=[], unconfirmed=True), "not_witnessed injection_unconfirmed"),
    never_true=(silence(readers=[reader()]), "never_true expression_false"),
    too_short=(silence(readers=[reader(pending_at=0, true_for=59)]), "pending_only for_not_reached"),
    labels_change=(silence(readers=[reader(pending_at=0, true_for=60)]), "pending_only labels_change"),
    still_pending=(silence(readers=[reader(pending_at=0, still_pending=True)]), "late slow_rule"),
    always_true=(silence(readers=[reader(fires_when_healthy=True)]), "false_page fires_when_healthy"),
    needs_an_unknown=(silence(readers=[reader(unsimulated="x")]), "unsupported not_simulated"),
    not_loaded=(silence(blind_rules=[blind(Cause.RULE_NOT_LOADED)]), "no_rule rule_not_loaded"),
)
def test_a_page_in_time(seen, expected):
    assert outcome(paged(seen)) == expected


def test_a_finding_carries_what_it_blames():
    found = paged(lost("inhibited"))

    assert found.rules == (BlamedRule("Xid", RULE), BlamedRule("Other", ""))
    assert (found.place, found.receiver) == (ROUTE, "pager")
    assert found.message == "Xid (gpu.yml:4) fired, but Other inhibited it on the way to 'pager' (alertmanager.yml:9)."


LESSER = {
    "already firing": {"readers": [reader("Other", "a.yml:1", already_firing=True)]},
    "pending": {"readers": [reader("Other", "a.yml:1", pending_at=0)]},
    "always true": {"readers": [reader("Other", "a.yml:1", fires_when_healthy=True)]},
    "never true": {"readers": [reader("Other", "a.yml:1")]},
    "not loaded": {"blind_rules": [blind(Cause.RULE_NOT_LOADED)]},
    "not collected": {"blind_rules": [blind(Cause.NOT_COLLECTED)]},
}


@pytest.mark.parametrize("lesser", LESSER.values(), ids=LESSER)
@pytest.mark.parametrize("side_effect", [False, True])
@pytest.mark.parametrize(
    ("meant", "cause"),
    [
        (reader(error="many-to-many matching not allowed", error_in=RULE), Cause.AMBIGUOUS_JOIN),
        (reader(error="metrics with the same labelset", already_firing=True), Cause.DUPLICATE_LABELS),
        (reader(relevance=4), Cause.EXPRESSION_FALSE),
        (blind(Cause.SELECTOR_MISSES, "Xid", source=RULE, relevance=3), Cause.SELECTOR_MISSES),
    ],
)
def test_a_rule_about_something_else_does_not_hide_the_true_cause(lesser, side_effect, meant, cause):
    key = "readers" if hasattr(meant, "hold") else "blind_rules"
    facts = {"readers": [], **lesser, key: [*lesser.get(key, []), meant]}
    seen = silence(**facts)
    if side_effect:
        seen = silence(**facts | {"readers": [*facts["readers"], reader("Side", "b.yml:1")]})
        seen = replace(seen, alerts=[alert("Side", "b.yml:1")], deliveries=[delivery(to=CHAT)])
    found = paged(seen)

    assert (found.cause, found.rules[0].name, found.place) == (cause, "Xid", RULE)


def test_a_selector_for_something_else_is_not_blamed_over_the_rule_that_reads_the_fault():
    sibling = blind(Cause.SELECTOR_MISSES, relevance=3)

    assert paged(silence(readers=[reader(relevance=3)], blind_rules=[sibling])).cause == Cause.EXPRESSION_FALSE


def test_a_likelier_rule_does_not_turn_a_doubt_into_an_accusation():
    readers = [reader("Other", "a.yml:1", unsimulated="x"), reader(relevance=4)]

    assert paged(silence(readers=readers)).verdict == "inconclusive"


@pytest.mark.parametrize(("setback", "code"), [("failed", Code.DELIVERY_FAILED), ("muted", Code.MUTED)])
def test_a_brief_alert_does_not_take_the_blame_for_a_lasting_one_that_the_routing_lost(setback, code):
    alerts = [alert("Brief", losses=[loss("too_brief")]), alert("Lasting", fired_at=90, losses=[loss(setback)])]
    finding = paged(history(alerts=alerts, deliveries=[]))

    assert (finding.code, finding.rules[0].name) == (code, "Lasting")


def test_an_alert_that_an_error_cut_short_is_put_down_to_the_error():
    seen = replace(lost("too_brief"), injections=[fault(readers=[reader(error="same labelset")])])

    assert (paged(seen).code, paged(lost("too_brief")).code) == (Code.RULE_ERROR, Code.DROPPED)


@pytest.mark.parametrize(("relevance", "code"), [(1, Code.NO_RULE), (3, Code.RULE_ERROR)])
def test_a_broken_rule_whose_series_only_vanished_is_blamed_if_it_is_about_the_fault(relevance, code):
    broken = reader(error="many-to-many", relevance=relevance)
    signals = [Signal("up", {}, "changed", 0), Signal(broken.metric, {}, "vanished", 0)]
    seen = silence(readers=[broken])

    assert paged(replace(seen, injections=[replace(seen.injections[0], signals=signals)])).code == code


def test_alerts_that_relabelling_made_one_are_put_down_to_it():
    first, second = ([Relabelling("node", node, "prometheus.yml:7")] for node in "ab")
    alerts = [alert(causes=[], relabelled=first), alert(relabelled=second, losses=[loss("merged")])]
    found = paged(history(alerts=alerts))
    assert (found.cause, found.place) == (Cause.ALERTS_MERGED, "prometheus.yml:7")

    alerts[0] = alert(causes=[], relabelled=second)
    assert paged(history(alerts=alerts)).cause == Cause.TAKEN_FOR_A_REPEAT


@pytest.mark.parametrize(("to", "cause"), [(PAGER, Cause.OPERATOR_NAMESPACE), (OTHER_PAGER, Cause.ROUTED_ELSEWHERE)])
def test_the_operator_is_blamed_only_for_a_route_to_that_desk(to, cause):
    confined = alert(confinements=[Confinement("monitoring", "paging.yaml:6", "own", [to])])

    assert paged(history(alerts=[confined], deliveries=[delivery(to=CHAT)])).cause == cause


@cases(
    quiet=(silence(), PASS),
    paged=(history(proofs=[CONTROL]), "paged_exclusion unwanted_route"),
    too_eager=(history(injections=[fault(within_threshold=True)]), "false_page fires_within_threshold"),
    healthy=(
        history(injections=[fault(fault="healthy_baseline")], alerts=[alert(causes=[])]),
        "false_page fires_when_healthy",
    ),
    only_a_ticket=(history(deliveries=[delivery(to=TICKETS)], proofs=[CONTROL]), PASS),
    joined_an_incident=(lost("merged"), "paged_exclusion unwanted_route"),
    muted=(lost("muted"), "unsupported quiet_by_luck"),
    inhibited=(lost("inhibited"), PASS),
    may_lapse=(lost("inhibited", may_arrive_at=90), "unsupported timing_in_doubt"),
    no_witness=(silence(signals=[], uncollected="it is off"), "not_witnessed not_collected"),
    whole_window=(replace(silence(), observed_until=600), PASS),
    short_window=(replace(silence(), observed_until=599), "not_witnessed watch_too_short"),
    no_control=(replace(silence(), proofs=[]), "no_control no_control"),
    control_elsewhere=(replace(silence(), proofs=[replace(CONTROL, desk="model")]), "no_control no_control"),
    live_control=(history(injections=[fault(), fault(is_control=True)], alerts=[alert(causes=[1])]), PASS),
    could_still_fire=(silence(readers=[reader(undecided=True)]), "unsupported watch_too_short"),
    route_unwatched=(silence(unwatched=Unwatched(route="no API")), "source_unavailable not_observed"),
    no_routing=(replace(silence(), routed=False), "no_routing not_stated"),
)
def test_quiet(seen, expected):
    assert outcome(stayed_quiet(seen, 0, "noc", ["page"], 600)) == expected


@cases(
    only_its_own=(history(), PASS),
    another=(history(deliveries=[delivery(), delivery(to=OTHER_PAGER)]), "wrong_desk unwanted_route"),
    in_chat=(history(deliveries=[delivery(to=Audience("model", "chat"))]), PASS),
    unheard=(history(injections=[fault(unwatched=Unwatched(pagers=("model",)))]), "source_unavailable not_observed"),
)
def test_no_other_desk(seen, expected):
    assert outcome(no_other_desk_paged(seen, 0, ["noc"])) == expected


@cases(
    at_any_time=(history(deliveries=[delivery(9000, CHAT)]), PASS),
    to_a_machine=(history(deliveries=[delivery(to=Audience("noc", "automation"))]), "wrong_desk routed_elsewhere"),
    no_witness=(silence(signals=[], uncollected="it is off"), "not_witnessed not_collected"),
)
def test_a_hand_over(seen, expected):
    assert outcome(handed_over(seen, 0, "noc")) == expected


def twice(second, about=(1,)):
    return history(alerts=[alert(), second], deliveries=[delivery(), delivery(120, alerts=about)])


@cases(
    a_reminder=(twice(alert("B"), about=[0]), PASS),
    of_something_else=(twice(alert("B", causes=[])), PASS),
    a_symptom=(twice(alert("B", causes=[], symptom_of=[0])), "page_storm not_inhibited"),
    flapping=(twice(alert()), "page_storm alert_flaps"),
    confined=(twice(alert("B", confinements=[Confinement("ns", "a.yaml:9")])), "page_storm operator_namespace"),
    unfaithful=(twice(alert("B", limitation="it reads ahead")), "unsupported not_simulated"),
    no_page_at_all=(silence(), "no_rule no_reader"),
)
def test_no_storm(seen, expected):
    assert outcome(no_storm(seen, *THE_PAGE, most=1)) == expected


def repaired(resolved_at, told_at, **fields):
    told = [Resolution(told_at, "pager", [0], [PAGER], **fields)] if told_at else []
    injections = [fault(repaired_at=400, lasting=True)]
    return history(injections=injections, alerts=[alert(resolved_at=resolved_at)], resolutions=told)


@cases(
    on_the_limit=(repaired(420, 500), PASS),
    told_late=(repaired(420, 501), "never_resolved resolution_not_sent"),
    never_told=(repaired(420, None), "never_resolved resolution_not_sent"),
    still_firing=(repaired(None, None), "never_resolved still_firing"),
    too_early=(repaired(200, 230), "never_resolved resolved_too_early"),
    ended_by_an_error=(
        replace(repaired(200, 230), injections=[fault(repaired_at=400, lasting=True, readers=[reader(error="x")])]),
        "rule_error evaluation_fails",
    ),
    by_hand=(repaired(420, 450, by_hand=True), "unsupported watch_too_short"),
)
def test_the_all_clear(seen, expected):
    assert outcome(resolved_in_time(seen, *THE_PAGE, limit=100)) == expected


def saying(text, labels=None, faithful=True, **fields):
    alerts = [alert(labels=labels or {}, **fields)]
    deliveries = [delivery(text=text, text_is_faithful=faithful)]
    return history(injections=[fault(subject=NODE, node=NODE)], alerts=alerts, deliveries=deliveries)


@cases(
    named=(saying("on gpu-node-002", {"node": "gpu-node-002"}), (None, "")),
    a_longer_name=(saying("on gpu-node-0021", {"node": "gpu-node-0021"}), (Code.UNNAMED, RULE)),
    lent_by_another=(saying("on gpu-node-002"), (Code.UNNAMED, RULE)),
    template_hides_it=(saying("a GPU", {"node": "gpu-node-002"}), (Code.UNNAMED, ROUTE)),
    relabelled=(saying("a GPU", relabelled=[Relabelling("node", "gpu-node-002", "p:7")]), (Code.UNNAMED, "p:7")),
    a_stand_in=(saying("a GPU", {"node": "gpu-node-002"}, faithful=False), (Code.UNSUPPORTED, ROUTE)),
)
def test_a_name(seen, expected):
    found = names_component(seen, *THE_PAGE, "node")

    assert (found.code, found.place) == expected
    assert found.lacks == ("node" if found.code == Code.UNNAMED else "")


@cases(
    agreed=(saying("Please drain it"), PASS),
    none=(saying("It broke"), "unnamed action_missing"),
    broken=(saying("<no value>", annotations={"action": "<no value>"}), "unnamed template_fails"),
    a_stand_in=(saying("Please drain it", faithful=False), "unsupported not_simulated"),
)
def test_an_action(seen, expected):
    assert outcome(names_action(seen, *THE_PAGE, "drain it")) == expected


@cases(
    on_the_limit=([Feed("dcgm", 120, "")], PASS),
    too_old=([Feed("dcgm", 30, ""), Feed("node", 121, "")], "stale telemetry_too_old"),
    only_assumed=([Feed("dcgm", 121, "", assumed=True)], "unsupported not_stated"),
    not_scraped=([Feed("dcgm", None, "")], "stale not_collected"),
    some_nodes=([Feed("dcgm", 30, "", shortfall="3 of 4")], "stale not_collected"),
    perhaps_frozen=([Feed("dcgm", 30, "", doubt="nothing moves", measured=True)], "not_witnessed not_observed"),
    no_exporter=([], "not_witnessed not_stated"),
)
def test_freshness(seen, expected):
    assert outcome(stays_fresh(history(feeds=seen), 120)) == expected


def beating(every=60, timeout=240, desk="noc"):
    heartbeat = alert("Watchdog", fired_at=-1, causes=[], heartbeat=True, outlives_prometheus=60)
    sent = delivery(0, Audience(desk, "heartbeat", timeout), repeats_every=every)
    return history(injections=[fault(fault="monitor_dead")], alerts=[heartbeat], deliveries=[sent])


@cases(
    on_the_deadline=(beating(), PASS),
    slow=(beating(timeout=241), "late slow_watcher"),
    seldom=(beating(every=241), "false_page heartbeat_too_seldom"),
    elsewhere=(beating(desk="model"), "wrong_desk routed_elsewhere"),
    unmapped=(replace(beating(), deliveries=[delivery(to=None)]), "unsupported not_stated"),
    none=(silence(fault="monitor_dead"), "no_rule no_heartbeat"),
)
def test_a_dead_monitor(seen, expected):
    assert outcome(paged(seen)) == expected


PLANTED = history(injections=[fault(readers=[reader()])], prompt_planted_in=["xid"])


@cases(
    kept_out=(PLANTED, PASS),
    leaked=(replace(PLANTED, leaks=[Leak("pager", ROUTE, [0])]), "payload_leak prompt_sent"),
    to_a_stand_in=(replace(PLANTED, leaks=[Leak("pager", ROUTE, [0], "a webhook")]), "unsupported not_simulated"),
    nothing_sent=(replace(PLANTED, deliveries=[]), "no_control no_control"),
    nothing_planted=(history(), "not_witnessed not_collected"),
)
def test_prompt_text(seen, expected):
    assert outcome(no_prompt_leaks(seen, "prompt")) == expected


@pytest.mark.parametrize(
    ("response", "until", "codes"),
    [
        (Response(180, None, True), 900, (None, None, None)),
        (Response(181, 180, False), 900, (Code.UNACKNOWLEDGED, None, Code.NO_BRIDGE)),
        (Response(), 900, (Code.UNACKNOWLEDGED, Code.NOT_ESCALATED, Code.SOURCE_UNAVAILABLE)),
        (Response(has_bridge=True), 179, (Code.UNSUPPORTED, Code.UNSUPPORTED, None)),
        (None, 900, (Code.SOURCE_UNAVAILABLE,) * 3),
    ],
)
def test_what_people_did(response, until, codes):
    page = history(deliveries=[delivery(response=response)], observed_until=until), *THE_PAGE
    found = service.acknowledged(*page, 120), service.escalated(*page, 120), service.has_bridge(*page)

    assert tuple(each.code for each in found) == codes


def test_the_rota_and_retention():
    rotas = [service.always_on_call("noc", gaps, 600).verdict for gaps in ([], [Gap("a", 0, 60)], None)]
    stores = [service.kept_long_enough(kept, 600).verdict for kept in (Kept(True, 600), Kept(True, 599), Kept(False))]

    assert rotas == stores == ["pass", "fail", "inconclusive"]


@pytest.mark.parametrize(
    ("hour", "verdict"),
    [(Hour(), "fail"), (Hour("Monday", 299), "inconclusive"), (Hour("Monday", None, True, ["gpu_xid"]), "pass")],
)
def test_an_hour_may_be_excused_or_too_brief_to_judge(hour, verdict):
    seen = replace(lost("muted"), hour=hour)

    assert allowing_for_the_hour(seen, 0, 300, paged(seen)).verdict == verdict


def test_a_finding_has_an_hour_only_if_other_hours_differ():
    muted = [replace(lost("muted"), hour=Hour(day)) for day in ("Monday", "Sunday")]
    check = HistoryCheck(0, "1", "gpu_xid", "page", paged)

    assert worst_case(check, muted)[0].finding.hour == ""
    assert worst_case(check, [history(), muted[1]])[0].finding.hour == "Sunday"


def test_a_guess_is_minded_by_the_receiver_and_not_by_the_wording():
    reworded = replace(paged(lost("muted")), message="")
    quoting = Finding(Code.MUTED, "the time interval 'pager'", "Ask.")

    assert minding_guesses(reworded, ["receivers.pager"]).remedy != reworded.remedy
    assert minding_guesses(reworded, ["receivers.other"]) == reworded
    assert minding_guesses(quoting, ["receivers.pager"]) == quoting
