"""The undo journal: what it keeps, and what cannot interrupt it."""

import json
import os
import signal
import stat

import pytest
import responses
from rigs.faults import harness
from rigs.state import own_journal  # noqa: F401

from pagedrill.injection.journal import Journal, state_folder
from pagedrill.injection.method import Undo
from pagedrill.model.config.endpoint import Endpoint
from pagedrill.model.errors import DrillError, Unreproducible

URL = "http://canary.test"


def deletion(name, allow=(), **endpoint):
    request = {"service": "The canary", "folder": "/", "method": "DELETE", "path": f"/{name}", "allow": list(allow)}
    return Undo("http", f"delete {name}", {**request, "endpoint": Endpoint(url=URL, **endpoint).model_dump()})


@pytest.fixture
def web():
    with responses.RequestsMock() as mock:
        yield mock


def test_an_entry_is_private_and_goes_once_its_undo_has_run(web):
    journal = Journal("site")
    entry = journal.record(deletion("a"))

    assert json.loads(entry.path.read_text())["format"] == 1
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry.path, journal.folder)] == [0o600, 0o700]
    assert journal.pending() == ["delete a"]

    web.delete(f"{URL}/a")
    journal.complete(entry)

    assert journal.pending() == []


def test_an_undo_is_retried_and_kept_while_it_fails(web):
    journal = Journal("site")
    entry = journal.record(deletion("a", allow=[404]))
    for status in (500, 500, 500, 503, 404):
        web.delete(f"{URL}/a", status=status)

    with pytest.raises(Unreproducible, match=rf"delete a; {entry.path.name}.*status 500"):
        journal.complete(entry)
    assert journal.pending() == ["delete a"]
    assert journal.recover() == [("delete a", "")]


def test_recovery_goes_newest_first_and_past_every_kind_of_failure(web):
    journal = Journal("site")
    for undo in (deletion("a"), Undo("laser", "aim", {}), Undo("http", "half", {}), deletion("b"), deletion("c")):
        journal.record(undo)
    (journal.folder / "0006-cut.json").write_text('{"format": 1, "ki')
    (journal.folder / "0007-new.json").write_text('{"format": 2}')
    for name, status in (("a", 200), ("b", 401), ("c", 200)):
        web.delete(f"{URL}/{name}", status=status)

    outcomes = dict(Journal("site").recover())

    causes = {
        "0007-new.json": "upgrade pagedrill",
        "0006-cut.json": "is damaged",
        "delete c": "",
        "delete b": "status 401",
        "half": "KeyError",
        "aim": "no undo of the kind 'laser'",
        "delete a": "",
    }
    assert list(outcomes) == list(causes)
    assert all(cause in outcomes[name] if cause else not outcomes[name] for name, cause in causes.items())
    assert len(journal.pending()) == 5 and "0007-new.json" in journal.pending()[0]


def test_an_entry_names_a_secret_and_never_holds_it(web, monkeypatch):
    monkeypatch.setenv("RIG_TOKEN", "hunter2")
    entry = Journal("site").record(deletion("a", token_env="RIG_TOKEN"))
    monkeypatch.delenv("RIG_TOKEN")

    assert "hunter2" not in entry.path.read_text()
    assert "RIG_TOKEN is not set" in Journal("site").recover()[0][1]

    monkeypatch.setenv("RIG_TOKEN", "hunter2")
    web.delete(f"{URL}/a", match=[responses.matchers.header_matcher({"Authorization": "Bearer hunter2"})])

    assert Journal("site").recover() == [("delete a", "")]


def test_each_site_has_its_own_folder_whatever_its_name():
    names = ["a b", "a/b", "../..", "", "ü" * 300]
    for name in names:
        Journal(name).record(deletion("a"))
    journals = Journal.of_every_site()

    assert sorted(journal.site_name for journal in journals) == sorted(names)
    assert all(journal.folder.parent == state_folder() and len(journal.pending()) == 1 for journal in journals)


def test_the_state_folder_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.delenv("PAGEDRILL_STATE")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    assert state_folder() == tmp_path / "pagedrill"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    assert state_folder() == tmp_path / "relative/pagedrill"
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert state_folder() == tmp_path / ".local/state/pagedrill"


def test_no_fault_goes_in_without_a_place_for_its_undo(tmp_path):
    (tmp_path / "state").write_text("a file is in the way")

    with pytest.raises(Unreproducible, match="nothing was injected"):
        Journal("site").record(deletion("a"))
    with pytest.raises(DrillError, match="set PAGEDRILL_STATE"), Journal("site").locked():
        pass


def test_the_lock_names_its_holder_and_dies_with_it_though_its_child_lives():
    code = """
        import os
        from pagedrill.injection.journal import Journal
        with Journal("site").locked():
            if not os.fork():
                print("locked", flush=True)
            sys.stdin.read()
        """
    with harness(code) as holder:
        holder.stdout.readline()
        refusal = rf"another drill of this site is running \(pid {holder.pid}, since 2"
        with pytest.raises(DrillError, match=refusal), Journal("site").locked():
            pass
        with Journal("another site").locked():
            holder.kill()
            holder.wait()
        with Journal("site").locked():
            pass


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_waits_until_every_undo_has_run(web, number):
    def interrupted(request):
        os.kill(os.getpid(), number)
        os.kill(os.getpid(), number)
        return 200, {}, ""

    journal = Journal("site")
    for name in "ab":
        journal.record(deletion(name))
        web.add_callback("DELETE", f"{URL}/{name}", interrupted)
    usual = signal.signal(number, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            journal.recover()
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, usual)

    assert journal.pending() == []
