"""What holds of the judge on any history. Each test draws its histories from a fixed seed."""

import itertools
import random
from dataclasses import replace
from typing import get_args

from histories import CHAT, CONTROL, OTHER_PAGER, PAGER, TICKETS, alert, blind, delivery, fault, history, loss, reader

from pagedrill.judge.paging import no_other_desk_paged, notified_in_time
from pagedrill.judge.quiet import stayed_quiet
from pagedrill.judge.verdicts import RANKS, judge_clauses, judge_run, notification_term
from pagedrill.judge.worst_case import worst_case
from pagedrill.model.config.contract import Contract
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import BlindSpot, Setback
from pagedrill.model.run.plan import HistoryCheck
from pagedrill.model.run.results import Check, Code, Finding, ScenarioHeading, ScenarioResult, StepResult

DEADLINE, WINDOW = 300, 600
AUDIENCES = [PAGER, PAGER, TICKETS, CHAT, OTHER_PAGER, replace(PAGER, low_urgency="P5"), None]
READERS = [{}, {"error": "x"}, {"pending_at": 0}, {"already_firing": True}, {"unsimulated": "x"}, {"undecided": True}]
BLIND = [Cause.SELECTOR_MISSES, Cause.NOT_COLLECTED, Cause.RULE_NOT_LOADED, Cause.NOT_SIMULATED]


def drawn(chance):
    def seldom():
        return chance.random() < 0.1

    rules = [(f"R{number}", f"rules.yml:{number}") for number in range(4)]
    readers = [reader(*rule, relevance=chance.randrange(5), **chance.choice(READERS)) for rule in rules if seldom()]
    unseen = {"signals": [], "uncollected": "it is off"} if seldom() else {}
    blinded = [blind(cause, relevance=chance.randrange(5)) for cause in BLIND if seldom()]
    alerts, deliveries = [], []
    for number, rule in enumerate(rules[: chance.randrange(5)]):
        fired_at = chance.randrange(400)
        is_lost = chance.random() < 0.3
        losses = [loss(chance.choice(get_args(Setback)), chance.choice(AUDIENCES[:-1]))] if is_lost else []
        causes, limitation = chance.choice([[0], [0], [1], []]), "it reads ahead" if seldom() else ""
        alerts.append(alert(*rule, fired_at=fired_at, causes=causes, losses=losses, limitation=limitation))
        for _ in range(0 if is_lost else chance.randint(1, 2)):
            deliveries.append(delivery(fired_at + chance.randrange(99), chance.choice(AUDIENCES), alerts=[number]))
    return history(
        injections=[fault(readers=readers, blind_rules=blinded, **unseen), fault(is_control=seldom())],
        alerts=alerts,
        deliveries=sorted(deliveries, key=lambda each: each.at),
        observed_until=chance.choice([WINDOW - 1, WINDOW, 900]),
        proofs=[] if seldom() else [CONTROL],
        blind_spots=[BlindSpot("It did not answer.", "Run this again.")] if seldom() else [],
    )


def histories(seed, count=1500):
    chance = random.Random(seed)
    return [drawn(chance) for _ in range(count)]


def paged(seen):
    return notified_in_time(seen, 0, "noc", "page", DEADLINE)


def quiet(seen):
    return stayed_quiet(seen, 0, "noc", ["page"], WINDOW)


def alone(seen):
    return no_other_desk_paged(seen, 0, ["noc"])


def pages_for(seen, index):
    return [
        d for d in seen.deliveries if PAGER in d.audiences and any(index in seen.alerts[n].causes for n in d.alerts)
    ]


def test_the_histories_reach_every_verdict_of_every_check():
    for check in (paged, quiet, alone):
        assert {check(seen).verdict for seen in histories(0)} == set(RANKS)


def test_there_is_no_pass_without_a_timely_page_that_the_fault_caused():
    for seen in histories(1):
        if (found := paged(seen)).verdict == "pass":
            assert found.time_to_page in [page.at for page in pages_for(seen, 0) if page.at <= DEADLINE]


def test_a_timely_page_that_the_fault_caused_is_never_a_failure():
    for seen in histories(2):
        assert paged(seen).verdict != "fail" or all(page.at > DEADLINE for page in pages_for(seen, 0))


def test_a_later_page_never_makes_a_pass_of_what_was_none():
    for seen, delay in zip(histories(3), itertools.cycle([1, 60, 400])):
        later = paged(replace(seen, deliveries=[replace(each, at=each.at + delay) for each in seen.deliveries]))
        if later.verdict == "pass":
            assert paged(seen).verdict == "pass" and paged(seen).margin > later.margin


def test_quiet_needs_a_witness_the_whole_window_and_a_control():
    for seen in (seen for seen in histories(4) if quiet(seen).verdict == "pass"):
        assert seen.injections[0].signals and seen.observed_until >= WINDOW
        assert seen.proofs or (
            seen.injections[1].is_control and any(d.reaches("noc", ["page"]) for d in seen.deliveries)
        )
        assert not pages_for(seen, 0) and not seen.blind_spots


def test_the_order_of_alerts_deliveries_and_rules_changes_no_verdict():
    chance = random.Random(5)
    for seen in histories(5):
        order = chance.sample(range(len(seen.alerts)), len(seen.alerts))
        deliveries = [replace(each, alerts=[order.index(n) for n in each.alerts]) for each in seen.deliveries]
        first, control = seen.injections
        shuffled = replace(
            seen,
            injections=[replace(first, readers=first.readers[::-1], blind_rules=first.blind_rules[::-1]), control],
            alerts=[seen.alerts[number] for number in order],
            deliveries=chance.sample(deliveries, len(deliveries)),
        )
        for check in (paged, quiet, alone):
            assert (check(shuffled).verdict, check(shuffled).margin) == (check(seen).verdict, check(seen).margin)


def test_the_worst_history_decides_in_any_order():
    every, check = list(histories(6, 600)), HistoryCheck(0, "1", "gpu_xid", "page", paged)
    for three in zip(every[::3], every[1::3], every[2::3], strict=True):
        findings = [worst_case(check, order)[0].finding for order in itertools.permutations(three)]
        [(verdict, _)] = {(found.verdict, found.margin) for found in findings}
        assert RANKS.index(verdict) == min(RANKS.index(paged(seen).verdict) for seen in three)


def test_the_name_of_the_target_changes_no_finding():
    for seen, check in zip(histories(7), itertools.cycle([paged, quiet, alone])):
        assert check(seen) == check(replace(seen, target="lab")) == check(replace(seen, target="staging"))


def test_whatever_is_no_pass_has_a_cause_and_a_failure_says_what_to_ask_for():
    for found in (check(seen) for seen in histories(8) for check in (paged, quiet, alone)):
        assert (found.cause is None) == (found.code is None)
        assert found.remedy or found.verdict != "fail"


def test_a_run_is_accepted_only_if_it_is_whole_and_every_clause_passed():
    faults = ["gpu_xid", "gpu_ecc"]
    clauses = [{"id": each, "covers": each, "desk": "noc", "within": "5m"} for each in faults]
    contract = Contract.model_validate({"format": "1", "desks": {"noc": {"owner": "provider"}}, "clauses": clauses})

    def scenario(id, state):
        found = Finding({"fail": Code.LATE, "inconclusive": Code.UNSUPPORTED}.get(state), state)
        checks = [] if state == "unchecked" else [Check(id, id, notification_term("noc", "page"), found)]
        plan, steps = ScenarioHeading(id, id, "", [id], []), [StepResult("", 0, checks=checks)]
        return ScenarioResult(plan, [id], [id], found.verdict, found, state != "cut short", steps)

    states = itertools.product([*RANKS, "cut short", "unchecked", "absent"], repeat=2)
    for went, doubts, is_whole in itertools.product(states, [[], ["a doubt"]], [True, False]):
        scenarios = [scenario(*pair) for pair in zip(faults, went, strict=True) if pair[1] != "absent"]
        verdict = judge_run(judge_clauses(contract, scenarios, "rehearsal"), doubts, is_whole)
        assert (verdict == "accepted") == (set(went) == {"pass"} and is_whole and not doubts)
        assert (verdict == "rejected") == ("fail" in went)
