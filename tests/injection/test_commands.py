"""A user's own commands: locally, through a real sshd, and through a stand-in for kubectl exec."""

import json
import os
import signal
import socket
import time
from dataclasses import replace

import pytest
from rigs.base import NODE, eventually, free_port
from rigs.faults import can_show, fault, harness, method, put_in, recover
from rigs.gpus import script
from rigs.sshd import sshd
from rigs.state import own_journal  # noqa: F401

from pagedrill.files.documents import load_document
from pagedrill.model.config.method_settings import MethodSettings
from pagedrill.model.config.schema import Schema
from pagedrill.model.errors import CannotInject, InputError, NotSteady, Unavailable, Unreproducible
from pagedrill.model.faults.fault import Change, Event
from pagedrill.model.faults.fleet import Component

XID = "a GPU reports XID {code:d}"
IDLE = {"method": "command", "node": NODE, "inject": "true", "undo": "true"}

# The real one needs a kubelet.
KUBECTL = r"""
[ -z "$KUBECONFIG" ] && [ "$1 $2 $3" = "--kubeconfig=$HERE/kubeconfig --context=staging --namespace=ops" ] || exit 1
shift 3
[ "$1" = get ] && [ "$4" = --field-selector=spec.nodeName=spare-7 ] && exec cat "$HERE/pods.json"
[ "$1 $2 $3 $4 $5" = "exec --stdin tools-x1 --container=shell --" ] || exit 1
shift 5
exec "$@"
"""
POD = {"metadata": {"name": "tools-x1"}, "status": {"phase": "Running"}}


@pytest.fixture(scope="module")
def server():
    with sshd() as rig:
        yield rig


@pytest.fixture
def kubectl(tmp_path, monkeypatch):
    script(tmp_path / "kubectl", KUBECTL)
    (tmp_path / "kubeconfig").touch()
    (tmp_path / "pods.json").write_text(json.dumps({"items": [POD]}))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "production"))
    access = {"kubeconfig": str(tmp_path / "kubeconfig"), "context": "staging", "namespace": "ops"}
    return {"type": "kubectl", **access, "selector": "app=tools", "container": "shell"}


@pytest.fixture(params=["local", "ssh", "kubectl"])
def settings(request):
    if request.param == "local":
        return IDLE
    via = request.getfixturevalue("server").via if request.param == "ssh" else request.getfixturevalue("kubectl")
    return {**IDLE, "via": via}


def test_the_commands_get_their_arguments_and_variables_untouched(settings, tmp_path):
    seen, awkward = tmp_path / "seen", "a 'b' \"c\" $HOME `d`; *\n\\"
    record = ["sh", "-c", f'{{ env | grep -E "^PAGEDRILL_(FAULT|NODE|GPU|XID|SEC)" | sort; printf %s "$0"; }} >{seen}']
    put_in(method({**settings, "inject": [*record, awkward], "undo": f"rm -f {seen}", "gpu": 5}), fault(XID, code=48))

    variables = ["FAULT=gpu_xid", "GPU=5", f"NODE={NODE}", "SECONDS=600", "XID=48"]
    assert seen.read_text() == "".join(f"PAGEDRILL_{each}\n" for each in variables) + awkward
    assert recover() == [] and not seen.exists()


def test_a_failure_gives_its_status_and_none_of_its_output(settings):
    failing = "echo hunter2; echo hunter2 >&2; exit 255"
    with pytest.raises(Unreproducible, match=r"^The inject command for spare-7 exited with status 255\.$") as raised:
        put_in(method({**settings, "inject": failing, "undo": failing}), fault(XID))

    assert not isinstance(raised.value, Unavailable)
    [failure] = recover()
    assert "status 255" in failure and "hunter2" not in failure


def test_a_failed_check_keeps_the_fault_out(tmp_path):
    with pytest.raises(NotSteady, match="status 3"):
        put_in(method({**IDLE, "check": "exit 3", "inject": "touch in"}, tmp_path), fault(XID))

    assert not (tmp_path / "in").exists()


def beating(file):
    """A command whose child writes for as long as it lives, up to a minute."""
    return f"(for _ in $(seq 1200); do echo >>{file}; sleep 0.05; done); true"


def stands_still(file):
    before = file.stat().st_size
    time.sleep(0.4)
    return file.stat().st_size == before


def test_a_command_that_overruns_is_stopped(settings, tmp_path):
    slow = method({**settings, "inject": beating(tmp_path / "beat"), "timeout": 3})
    with pytest.raises(Unavailable, match="did not finish"):
        put_in(slow, fault(XID))

    assert stands_still(tmp_path / "beat")


def test_what_a_command_leaves_running_is_the_fault_and_stays(settings, tmp_path):
    beat, pid = tmp_path / "beat", tmp_path / "pid"
    inject = f"for _ in $(seq 1200); do echo noise; echo >>{beat}; sleep 0.05; done & echo $! >{pid}"
    put_in(method({**settings, "inject": inject, "undo": f"kill $(cat {pid})"}), fault(XID))

    assert eventually(beat.exists) and not stands_still(beat)
    assert recover() == [] and eventually(lambda: stands_still(beat), 5)


def test_an_injection_in_flight_dies_with_the_harness_or_else_before_the_undo(settings, tmp_path):
    """A stopped harness keeps its connection open, as a cut network does."""
    for number in (signal.SIGKILL, signal.SIGSTOP):
        beat = tmp_path / number.name
        slow = {**settings, "inject": beating(beat), "undo": f"rm -f {beat}"}
        with harness(f"from rigs.faults import *; put_in(method({slow!r}), fault({XID!r}))") as process:
            try:
                assert eventually(beat.exists)
                process.send_signal(number)
                if number == signal.SIGKILL:
                    assert eventually(lambda: stands_still(beat), 5)  # noqa: B023
                assert recover() == []
                assert not eventually(beat.exists, 0.4)
            finally:
                process.kill()


def test_a_way_to_the_node_that_fails_is_not_a_failed_command(server, tmp_path):
    (tmp_path / "strangers").touch()
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", port := free_port()))
        for change in ({"port": port}, {"known_hosts_file": "strangers"}):
            with pytest.raises(Unavailable, match=r"spare-7 could not be reached.*ssh exited with status 255"):
                put_in(method({**IDLE, "via": server.via | change}, tmp_path), fault(XID))


def test_ssh_that_ends_on_another_host_is_refused(server):
    elsewhere = {**IDLE, "via": server.via, "node": "spare-8.example"}
    with pytest.raises(Unreproducible, match=r"calls itself 'spare-7', not spare-8\.example"):
        put_in(method(elsewhere), fault(XID))

    put_in(method({**elsewhere, "aliases": "spare-7.example"}), fault(XID))


def test_sudo_covers_the_whole_of_a_command(server, tmp_path):
    script(server.programs / "sudo", '[ "$1 $2" = "-n --" ] && shift 2 && RAISED=yes exec "$@"')
    put_in(method({**IDLE, "via": server.via | {"sudo": True}, "inject": f"echo $RAISED >{tmp_path}/as"}), fault(XID))

    assert (tmp_path / "as").read_text() == "yes\n"


def test_kubectl_needs_one_pod_and_its_own_kubeconfig(kubectl, tmp_path):
    (tmp_path / "pods.json").write_text(json.dumps({"items": [POD, POD]}))
    with pytest.raises(NotSteady, match="2 running pods on spare-7"):
        put_in(method({**IDLE, "via": kubectl}), fault(XID))
    (tmp_path / "kubeconfig").unlink()
    with pytest.raises(Unreproducible, match=r"'kubeconfig'.* does not exist"):
        put_in(method({**IDLE, "via": kubectl}), fault(XID))


def test_a_fault_made_on_this_machine_is_not_undone_on_another(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: NODE)
    put_in(method(IDLE), fault(XID))
    monkeypatch.setattr(socket, "gethostname", lambda: "login-1")

    assert "has to be run on spare-7" in recover()[0]


def test_nothing_made_up_is_left_in_a_fault():
    for shown in can_show(method(IDLE)):
        parts = [shown.subject, *(effect.component for effect in shown.effects)]

        assert "gpu-node" not in shown.summary and not shown.symptoms and shown.onset == 0
        assert {part.node for part in parts} <= {NODE, ""}
        assert {value for part in parts for value in part.facts.values()} <= {NODE}


def test_a_ramp_becomes_a_step_and_a_repair_stays():
    shown = method({**IDLE, "part": "/local"}).shown(fault("a node's scratch disk fills up").repaired(900))

    assert (shown.summary, shown.repaired_at) == (f"the filling of /local on {NODE}", 900)
    assert shown.effects == [Change(Component("mount", NODE, "/local"), "used", 0.99 * 1.005, until=900)]


def test_a_repeated_fault_keeps_its_place_in_the_scenario():
    shown = method(IDLE).shown(replace(fault(XID), repeats=0))

    assert (shown.repeats, shown.effects) == (0, [Event(Component("gpu", NODE, "3"), "xid", 79)])


def test_a_command_shows_only_its_own_exporter_and_variant():
    def summaries(prefix, **keys):
        return [each.summary for each in can_show(method({**IDLE, **keys})) if each.id.startswith(prefix)]

    assert summaries("exporter_") == summaries("gpu_lost") == summaries("ceph") == summaries("clock") == []
    assert summaries("exporter_killed", exporter="dcgm") == [f"the death of the dcgm exporter on {NODE}"]
    assert summaries("gpu_lost", variant="silent") == [f"the loss of GPU 3 on {NODE} with all its series"]
    assert summaries("clock", variant="slow") == [f"a slow clock on {NODE}"]
    assert summaries("ceph", part="osd.41") == ["the loss of osd.41"]


@pytest.mark.parametrize(
    ("wording", "values"),
    [
        ("a GPU overheats", {"side": "below"}),
        ("a GPU overheats", {"side": "above"}),
        ("a GPU reads hot for a single sample", {}),
        ("a GPU reports a fatal XID, which a harmless one overwrites seconds later", {}),
        ("a node is drained and rebooted as planned", {}),
        ("a fabric switch dies", {}),
        ("a whole rack drops off the management network", {}),
        ("the customer's own tooling raises a critical alert about a bad evaluation", {}),
        ("the monitoring itself dies", {}),
    ],
)
def test_what_a_command_cannot_show(wording, values):
    with pytest.raises(CannotInject):
        method({**IDLE, "part": "real"}).shown(fault(wording, **values))


class Injection(Schema):
    gpu_xid: MethodSettings


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("method: dcgm", "2: unknown method 'dcgm'; did you mean 'dcgmi'?"),
        ("node: a", "1: the key 'method' is missing"),
        ("method: dcgmi", "1: the key 'node' is missing"),
        ("method: canary; node: a", "3: unknown key 'node'"),
        ("method: dcgmi; node: -oProxyCommand=x", "3: node: write a host name"),
        ("method: dcgmi; node: a; via: shh", "4: unknown transport 'shh'; did you mean 'ssh'?"),
        ("method: dcgmi; node: a; via:;   type: ssh;   user: -x", "6: user: write a name"),
        ("method: dcgmi; node: a; via:;   type: ssh;   host: b", "6: 'b' is neither the method's 'node'"),
        ("method: dcgmi; node: a; via: {type: kubectl, selector: a=b}", "4: the key 'kubeconfig' is missing"),
        ("method: docker; node: a; exporter: dcgm; container: c", "1: the key 'docker_host' is missing"),
        ("method: command; node: a; undo: x; inject: [-i]", "5: inject: write a line for the shell"),
        ("method: command; node: a; inject: x; undo: ' '", "5: undo: write a command"),
    ],
)
def test_bad_settings_are_refused_at_their_line(tmp_path, lines, complaint):
    (tmp_path / "site.yaml").write_text("gpu_xid:\n  " + lines.replace("; ", "\n  "))
    with pytest.raises(InputError) as raised:
        load_document(Injection, tmp_path / "site.yaml")

    assert f"site.yaml:{complaint}" in str(raised.value)
