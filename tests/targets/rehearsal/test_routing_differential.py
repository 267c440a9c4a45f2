"""On random routing trees, inhibitions and re-firing alerts, the replay agrees with an Alertmanager in real time."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import pytest
import yaml
from rigs import unscaled
from rigs.unscaled import STEP, SWEEP, Heard, Unpunctual

from pagedrill.model.errors import Unreproducible
from pagedrill.targets.rehearsal.routing.flush_schedule import FlushSchedule
from pagedrill.targets.rehearsal.routing.replays import Replays
from pagedrill.targets.rehearsal.routing.router import Router
from pagedrill.targets.sandbox.rule_outcome import Episode

VALUES = {"alertname": "XYZ", "team": "ab", "node": "123"}
RECEIVERS = ["r0", "r1", "r2", "r3"]
GROUPINGS = [["alertname"], ["node"], ["team"], ["alertname", "node"], ["team", "absent"], ["..."], []]
# Two acts, with Alertmanager's sweep of emptied groups in the pause between them.
ACTS = [range(0, 20, STEP), range(SWEEP + STEP, SWEEP + 14, STEP)]
SECONDS = ACTS[-1][-1] + 8
AT_ONCE = 25


@dataclass
class Case:
    config: dict
    episodes: list


def random_case(seed):
    dice = random.Random(seed)
    kinds = ["webhook", "webhook", "slack", "pagerduty"]
    config = {
        "route": {"receiver": "r0", "group_wait": "1s", "group_interval": "4s"} | random_route(dice, depth=2),
        "receivers": [unscaled.receiver(name, dice.choice(kinds), dice.random() < 0.7) for name in RECEIVERS],
        "inhibit_rules": [random_inhibition(dice) for _ in range(dice.randrange(3))],
    }
    return Case(config, random_episodes(dice))


def random_route(dice, depth):
    choices = {
        "receiver": RECEIVERS,
        "group_by": GROUPINGS,
        "group_wait": ["1s", "3s", "5s"],
        "group_interval": ["2s", "4s", "6s"],
    }
    route = {key: dice.choice(values) for key, values in choices.items() if dice.random() < 0.6}
    # Siblings that match alike share their record of what was sent, and race for it.
    tests = dice.sample([(name, value) for name, values in VALUES.items() for value in values], dice.randint(0, 3))
    route["routes"] = [
        {**random_match(dice, *test), "continue": dice.random() < 0.5, **random_route(dice, depth - 1)}
        for test in tests
        if depth
    ]
    return route


def random_match(dice, name, value):
    return dice.choice(
        [
            {"matchers": [f'{name}="{value}"']},
            {"matchers": [f'{name}!="{value}"']},
            {"matchers": [f'{name}=~"{value}|{VALUES[name][0]}"']},
            {"matchers": [f'{name}!~"{value}"', 'absent=""']},
            {"match": {name: value}},
            {"match_re": {name: f"{value}|"}},
        ]
    )


def random_inhibition(dice):
    source, target = dice.sample(VALUES["alertname"], 2)
    return {
        "source_matchers": [f'alertname="{source}"'],
        "target_matchers": [dice.choice([f'alertname="{target}"', f'alertname!="{source}"', 'team="a"'])],
        "equal": dice.choice([[], ["node"], ["team"], ["absent"]]),
    }


def random_episodes(dice):
    # Most cases start all the alerts of their first act before they end any, so that no group lingers in it.
    orderly = dice.random() < 0.7
    episodes = []
    for values in dice.sample(list(itertools.product(*VALUES.values())), dice.randint(3, 8)):
        first = [dice.choice(ACTS[0][:4]), dice.choice(ACTS[0][4:])] if orderly else dice.sample(ACTS[0], 4)
        changes = sorted(first[: dice.choice([0, 1, 2, 2, 2, 4])] + dice.sample(ACTS[1], dice.choice([0, 1, 1, 2, 3])))
        labels = dict(zip(VALUES, values, strict=True))
        for start, end in itertools.zip_longest(changes[::2], changes[1::2]):
            episodes.append(Episode(labels, {"id": "".join(values)}, start, end))
    return episodes


def in_real_time(tools, cases):
    """All share one wait. A run that did not keep time proves nothing, and is played again more slowly."""

    def play(place, case):
        time.sleep(place * 0.3)
        run = partial(unscaled.play, tools.alertmanager, case.config, case.episodes, SECONDS)
        for stretch in (1, 2, 4):
            with suppress(Unpunctual):
                return run(stretch)
        return run(8)

    with ThreadPoolExecutor(len(cases)) as pool:
        return dict(zip(cases, pool.map(play, itertools.count(), cases.values()), strict=True))


@dataclass
class Tally:
    """`declined` holds the seeds for which the replay said that it could not know, which is no wrong answer."""

    agreed: int = 0
    declined: list = field(default_factory=list)
    disagreed: dict = field(default_factory=dict)


def replayed(bench, tools, case, apart):
    """What the replay says was heard, and the alerts whose all-clear it says that it cannot know."""
    bench.write("alertmanager.yml", yaml.safe_dump(case.config))
    bench.set("site.yaml", receivers=dict.fromkeys(RECEIVERS, "none"))
    router = Router(*bench.loaded(tools).routing, tools.alertmanager, None)
    routed = (Replays(router, router.route) if apart else router).route(case.episodes)
    ids = [episode.annotations["id"] for episode in case.episodes]
    pages, chats = routed.deliveries, {each["name"] for each in case.config["receivers"] if "slack_configs" in each}
    words = [word for word in routed.resolutions if word.receiver not in chats]
    heard = Heard(
        [(page.at, page.receiver, tuple(sorted(ids[index] for index in page.alerts))) for page in pages],
        {(word.at, word.receiver, ids[index]) for word in words for index in word.alerts},
    )
    return heard, {(page.receiver, ids[index]) for page in pages for index in page.all_clear_in_doubt}


def compare(bench, tools, cases, truths):
    tally = Tally()
    for (seed, case), apart in itertools.product(cases.items(), (False, True)):
        try:
            heard, in_doubt = replayed(bench, tools, case, apart)
        except Unreproducible as error:
            assert "resolved while inhibited" in str(error), seed
            tally.declined.append(seed)
            continue
        real, ours = (side.before(truths[seed].horizon) for side in (truths[seed], heard))
        missed = [event for event in real - ours if event[1:] not in in_doubt]
        tally.agreed += (real & ours).total()
        if missed or ours - real:
            tally.disagreed[seed] = {"only real": missed, "only replayed": list(ours - real)}
    return tally


def test_a_few_random_cases_agree_and_a_wrong_replay_would_not(bench, tools, monkeypatch):
    cases = {seed: random_case(seed) for seed in (11, 36, 43, 48, 61, 73)}
    truths = in_real_time(tools, cases)
    tally = compare(bench, tools, cases, truths)

    assert (tally.disagreed, tally.declined) == ({}, [])
    assert tally.agreed > 100

    uninhibited = Case(cases[73].config | {"inhibit_rules": []}, cases[73].episodes)
    assert compare(bench, tools, {73: uninhibited}, truths).disagreed
    late = Case(cases[11].config, [replace(episode, start=episode.start + 1) for episode in cases[11].episodes])
    assert compare(bench, tools, {11: late}, truths).disagreed
    monkeypatch.setattr(FlushSchedule, "conflicting_routes", lambda schedule: set())
    assert compare(bench, tools, {11: cases[11]}, truths).disagreed


def test_the_oracle_refuses_a_run_in_which_a_timer_races_a_post(tools):
    config = {"route": {"receiver": "r0", "group_wait": "2s"}, "receivers": [unscaled.receiver("r0", "webhook", True)]}
    with pytest.raises(Unpunctual):
        unscaled.play(tools.alertmanager, config, [Episode({"alertname": "X"}, {"id": "X"}, 0)], seconds=4)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 6 * AT_ONCE, AT_ONCE))
def test_many_random_cases_agree(bench, tools, first):
    cases = {seed: random_case(seed) for seed in range(first, first + AT_ONCE)}
    tally = compare(bench, tools, cases, in_real_time(tools, cases))

    print(tally)
    assert tally.disagreed == {}
    assert tally.agreed > 6 * AT_ONCE and len(set(tally.declined)) < AT_ONCE / 4
