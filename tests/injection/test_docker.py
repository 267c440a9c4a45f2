"""The docker method, and commands through docker exec, against a real engine."""

import os
import time

import pytest
from rigs.base import NODE, eventually
from rigs.docker_engine import docker_engine, scrape
from rigs.faults import can_show, fault, harness, method, put_in, recover
from rigs.state import own_journal  # noqa: F401

from pagedrill.injection import container
from pagedrill.injection.journal import Journal
from pagedrill.model.errors import NotSteady, Unavailable, Unreproducible

KILLED = "the GPU exporter on a node is killed"
DOCKER = {"method": "docker", "node": NODE, "exporter": "dcgm", "container": "dcgm"}


def test_it_shows_only_the_death_of_its_own_exporter(tmp_path):
    settings = {**DOCKER, "docker_host": f"unix://{tmp_path}/none.sock"}
    [shown] = can_show(method(settings))
    [fabric] = can_show(method({**settings, "exporter": "ufm"}))

    assert (shown.id, shown.summary) == ("exporter_killed", f"the death of the dcgm exporter on {NODE}")
    assert shown.subject.facts == {"job": "nvidia-dcgm-exporter", "port": "9400", "customers": "", "host": NODE}
    assert (fabric.subject.node, fabric.subject.facts["host"]) == ("", NODE)
    with pytest.raises(Unavailable, match="could not be reached"):
        method(settings).arm(shown, 60)


def killing_refuses_scrapes_until_the_undo(engine, settings):
    _, port = engine.exporter("killed", restart_policy={"Name": "always"})
    killer = method({**settings, "container": "killed"})
    armed = put_in(killer, fault(KILLED))

    assert eventually(lambda: scrape(port) == "refused")
    armed.sustain(5)
    with pytest.raises(NotSteady, match="is exited"):
        put_in(killer, fault(KILLED))
    assert recover() == [] and eventually(lambda: scrape(port) == "up")
    with pytest.raises(Unreproducible, match="did not last"):
        armed.sustain(10)


def pausing_hangs_scrapes_and_its_undo_can_be_repeated(engine, settings):
    _, port = engine.exporter("paused", auto_remove=True)
    with pytest.raises(Unreproducible, match="use 'action: pause'"):
        put_in(method({**settings, "container": "paused"}), fault(KILLED))
    armed = put_in(method({**settings, "container": "paused", "action": "pause"}), fault(KILLED))
    Journal("rig").record(armed.undo)

    assert scrape(port) == "hangs"
    assert recover() == [] and scrape(port) == "up"


def no_other_container_or_host_is_touched(engine, settings):
    bystander, port = engine.exporter("bystander")
    for change, cause in (
        ({"container": "missing"}, "has no container missing"),
        ({"container": bystander.id[:6]}, "has no container"),
        ({"container": "bystander", "node": "spare-8"}, "calls itself 'spare-7'"),
    ):
        with pytest.raises(Unreproducible, match=cause):
            put_in(method(settings | change), fault(KILLED))

    assert scrape(port) == "up"


def commands_run_in_a_container_and_die_with_the_harness(engine, settings):
    tools, _ = engine.exporter("tools")
    via = {"type": "docker", "docker_host": engine.host, "container": "tools"}
    command = {"method": "command", "node": NODE, "exporter": "dcgm", "via": via, "undo": "rm -f /www/$PAGEDRILL_NODE"}
    inject = "touch /www/$PAGEDRILL_NODE"

    def is_in():
        return tools.exec_run(["sh", "-c", f"[ -e /www/{NODE} ]"]).exit_code == 0

    put_in(method({**command, "inject": inject}), fault(KILLED))
    assert is_in() and recover() == [] and not is_in()

    slow = {**command, "inject": f"while :; do {inject}; sleep 0.05; done"}
    with harness(f"from rigs.faults import *; put_in(method({slow!r}), fault({KILLED!r}))") as process:
        went_in = eventually(lambda: time.sleep(0.3) or is_in())
        process.kill()
    assert went_in and recover() == [] and not eventually(is_in, 0.5)


def an_exporter_that_cannot_be_brought_back_stays_in_the_journal(engine, settings):
    doomed, _ = engine.exporter("doomed")
    put_in(method({**settings, "container": "doomed"}), fault(KILLED))
    doomed.remove(force=True)

    assert "has no container doomed" in recover()[0]
    assert Journal("rig").pending() == [f"start the container doomed on {NODE}"]


def test_against_a_real_engine(monkeypatch, tmp_path):
    """One test, so that the engine starts once however the tests are shared out."""
    monkeypatch.setattr(container, "SETTLING_TIME", 0.3)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/ambient.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with docker_engine() as engine:
        (tmp_path / "docker").symlink_to(engine.programs / "docker")
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        for case in (
            killing_refuses_scrapes_until_the_undo,
            pausing_hangs_scrapes_and_its_undo_can_be_repeated,
            no_other_container_or_host_is_touched,
            commands_run_in_a_container_and_die_with_the_harness,
            an_exporter_that_cannot_be_brought_back_stays_in_the_journal,
        ):
            case(engine, {**DOCKER, "docker_host": engine.host})
