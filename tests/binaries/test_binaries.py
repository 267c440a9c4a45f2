"""Each way of getting the binaries. The package archive and the release server are stand-ins on this machine."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import shortcuts
from typer.testing import CliRunner

from pagedrill.binaries import locate, upstream
from pagedrill.binaries.locate import locate_tools
from pagedrill.binaries.programs import PROJECTS
from pagedrill.cli import app
from pagedrill.model.errors import DrillError


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def launcher(path, program):
    """A small file that runs the real program, so that no test copies a hundred megabytes."""
    return script(path, f'cd "{program.path.parent}" && exec "{program.path}" "$@"')


@pytest.fixture
def releases(tmp_path, monkeypatch, tools):
    """A machine with nothing on PATH and an empty cache, and the folder that its release server serves."""
    for name in [name for name in os.environ if name.startswith("PAGEDRILL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PAGEDRILL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "releases"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PAGEDRILL_RELEASES_URL", f"http://user:hunter2@127.0.0.1:{server.server_port}")
        yield folder
        server.shutdown()


def publish(releases, tools):
    archives = []
    for project, programs in PROJECTS.items():
        folder = releases / project / "releases/download" / f"v{upstream.RELEASES[project]}"
        folder.mkdir(parents=True)
        archive = folder / upstream.archive_name(project)
        with tarfile.open(archive, "w:gz") as tar:
            for name in programs:
                tar.add(launcher(folder / name, getattr(tools, name)), f"{project}-1.0/{name}")
            tar.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        (folder / "sha256sums.txt").write_text(f"{'0' * 64}  other.tar.gz\n{digest}  {archive.name}\n")
        archives.append(archive)
    return archives


def test_the_upstream_archive_is_fetched_once_with_progress(releases, tools, tmp_path):
    publish(releases, tools)
    result = CliRunner().invoke(app, ["setup"])

    assert result.exit_code == 0
    assert f"downloading {upstream.archive_name('alertmanager')}" in result.output
    assert not list(tmp_path.rglob("escaped"))
    shutil.rmtree(releases)
    assert locate_tools(pytest.fail).promtool.path.is_relative_to(tmp_path / "cache")


def test_an_archive_that_fails_its_checksum_is_discarded(releases, tools, tmp_path):
    archive = publish(releases, tools)[0]
    archive.write_bytes(archive.read_bytes() + b"\0")

    with pytest.raises(DrillError, match="does not match its published SHA-256"):
        locate_tools(print)
    assert {path.name for path in (tmp_path / "cache").rglob("*")} == {"lock", "versions", "prometheus.tried"}


def test_when_every_way_fails_the_message_says_what_to_install(releases, tmp_path):
    for name in PROJECTS["prometheus"]:
        script(tmp_path / "bin" / name, f"echo {name}, version 2.30.0")
    result = CliRunner().invoke(app, ["setup"])

    assert result.exit_code == 1
    for said in ("older than 2.42", "has no apt-get", "answered 404", "Install prometheus and promtool 2.42 or newer"):
        assert said in result.output
    assert "hunter2" not in result.output


def test_a_setting_beats_path_which_beats_the_cache(releases, tools, tmp_path, monkeypatch):
    for name, program in vars(tools).items():
        launcher(tmp_path / "cache" / name.replace("promtool", "prometheus") / name, program)
    for name in PROJECTS["prometheus"]:
        launcher(tmp_path / "bin" / name, getattr(tools, name))
    found = locate_tools(pytest.fail)
    assert (found.prometheus.path.parent.name, found.alertmanager.path.parent.parent.name) == ("bin", "cache")

    monkeypatch.setenv("PAGEDRILL_PROMETHEUS", str(tmp_path / "cache/prometheus/prometheus"))
    assert locate_tools(pytest.fail).promtool.path == tmp_path / "cache/prometheus/promtool"

    monkeypatch.setenv("PAGEDRILL_PROMETHEUS", str(tmp_path / "gone"))
    with pytest.raises(DrillError, match=r"PAGEDRILL_PROMETHEUS: .*gone cannot run"):
        locate_tools(pytest.fail)


def test_an_alertmanager_that_cannot_start_is_passed_over(releases, tools, tmp_path):
    publish(releases, tools)
    script(tmp_path / "bin/alertmanager", "echo alertmanager, version 0.28.0; exit 1")

    assert locate_tools(print).alertmanager.path == tmp_path / "cache/alertmanager/alertmanager"


DPKG_DEB = shutil.which("dpkg-deb")
SYSTEM_PATH = os.environ["PATH"]


@pytest.mark.skipif(not DPKG_DEB, reason="needs dpkg-deb")
def test_debians_packages_are_unpacked_through_private_lists_and_relocated(releases, tools, tmp_path):
    share = "/usr/share/prometheus/alertmanager"
    for package, program in {
        "prometheus": "prometheus",
        "promtool": "promtool",
        "prometheus-alertmanager": "alertmanager",
    }.items():
        root = tmp_path / "packages" / package
        binary = launcher(root / "usr/bin" / package, getattr(tools, program))
        if program == "alertmanager":
            script(root / share.lstrip("/") / "only-in-this-package.tmpl", "")
            check = f'[ "$1" = --version ] || [ -f {share}/only-in-this-package.tmpl ] || exit 1\n'
            binary.write_text(binary.read_text().replace("\n", f"\n{check}", 1))
        control = f"Package: {package}\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n"
        script(root / "DEBIAN/control", "").write_text(control)
        build = [DPKG_DEB, "--build", root, f"{root}_1_all.deb"]
        subprocess.run(build, check=True, capture_output=True, env={"PATH": SYSTEM_PATH})
    script(tmp_path / "bin/dpkg-deb", f'PATH="{SYSTEM_PATH}" exec {DPKG_DEB} "$@"')
    script(
        tmp_path / "bin/apt-get",
        f'for last; do :; done; case "$*" in *Lists=*download*) /bin/cp {tmp_path}/packages/"$last"_1_all.deb .;; '
        '*) echo "E: no lists" >&2; exit 100;; esac',
    )
    progress = []

    assert locate_tools(progress.append).versions() == tools.versions()
    assert "fetching a private copy of the package lists" in progress


def claiming(folder, version, project="prometheus"):
    """Files that only say which version they are."""
    return [script(folder / name, f"echo {name}, version {version}") for name in PROJECTS[project]]


def publish_version(releases, version):
    folder = releases / f"prometheus/releases/download/v{version}"
    archive = folder / upstream.archive_name("prometheus", version)
    programs = claiming(folder, version)
    with tarfile.open(archive, "w:gz") as tar:
        for program in programs:
            tar.add(program, f"prometheus/{program.name}")
    (folder / "sha256sums.txt").write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")


@pytest.fixture
def machine(releases, tools, tmp_path, monkeypatch):
    """It has Prometheus 2.42 where an earlier release of pagedrill left it. Call it to set it up for a version."""
    claiming(tmp_path / "cache/prometheus", "2.42.0")
    monkeypatch.setenv("PAGEDRILL_ALERTMANAGER", str(tools.alertmanager.path))
    monkeypatch.setattr(locate, "inspect", shortcuts.once_for_each_file(locate.inspect))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pytest.ini").write_text("[pytest]\ndrill_site = site.yaml\n")

    def set_up(stated, *options):
        (tmp_path / "site.yaml").write_text(f"versions: {{prometheus: {stated}}}\nunfinished: true\n")
        return CliRunner().invoke(app, ["setup", *options])

    return set_up


def used(stated="", say=pytest.fail):
    return locate_tools(say, {"prometheus": stated}).versions()["prometheus"]


def test_setup_gets_the_very_release_and_each_site_then_runs_on_its_own(machine, releases):
    for version in ("2.50.0", "2.50.1", "3.1.0"):
        publish_version(releases, version)
    assert used("3.1") == "2.42.0"  # a run makes do

    assert "prometheus 2.50.0 " in machine("v2.50.0").output
    assert "The vendor runs" not in machine("3.1").output
    shutil.rmtree(releases)
    assert [used(stated) for stated in ("2.45", "2.50", "2.55", "3.9")] == [*("2.42.0", "2.50.0", "2.50.0", "3.1.0")]
    assert "downloading" not in machine("2.50").output


def test_with_no_version_stated_the_newest_is_fetched_once_and_used(machine, releases, tmp_path):
    assert used(say=print) == "2.42.0"  # nothing newer can be had
    publish_version(releases, "3.5.0")
    assert used() == "2.42.0"  # and a run does not ask again

    assert "prometheus 3.5.0 " in machine("").output
    assert (used(), used("2.42")) == ("3.5.0", "2.42.0")


def test_a_release_that_is_missing_gives_way_to_another_patch_level_and_then_to_what_there_is(machine, releases):
    publish_version(releases, "2.45.6")
    patched, missing = machine("2.45.2"), machine("3.99")

    assert "prometheus 2.45.6 " in patched.output and "Only the patch level differs" in patched.output
    assert missing.exit_code == 0 and "answered 404" in missing.output and "can change a verdict" in missing.output
    assert "hunter2" not in missing.output


def test_a_version_older_than_the_oldest_gets_the_oldest(machine):
    output = machine("2.37").output

    assert "downloading" not in output and "The vendor runs Prometheus 2.37, but the drill uses 2.42.0" in output


def test_a_damaged_copy_is_passed_over_and_setup_replaces_it(machine, releases, tmp_path):
    publish_version(releases, "3.1.0")
    script(tmp_path / "cache/versions/prometheus-3.1.0/prometheus", "exit 1")

    assert used("3.1") == "2.42.0"
    assert machine("3.1").exit_code == 0 and used("3.1") == "3.1.0"


def test_chosen_versions_beat_the_site_and_are_never_made_do_for(machine, releases, tmp_path, monkeypatch):
    refused = machine("2.42", "--versions", "3.1")
    assert refused.exit_code == 1 and "no prometheus 3.1 was found or could be fetched" in refused.output

    monkeypatch.setenv("PAGEDRILL_VERSIONS", "3.1")
    with pytest.raises(DrillError, match=r"the cache: it is version 2\.42\.0\nRun `pagedrill setup --versions 3\.1`"):
        used("2.42", None)
    publish_version(releases, "3.1.0")
    assert used("2.42", print) == "3.1.0"

    monkeypatch.setenv("PAGEDRILL_PROMETHEUS", str(tmp_path / "cache/prometheus/prometheus"))
    with pytest.raises(DrillError, match=r"is version 2\.42\.0, but Prometheus 3\.1 was chosen"):
        used()


@pytest.mark.parametrize(
    ("text", "said"),
    [("newst", "did you mean 'newest'?"), ("2.53/3.5", "two versions"), ("0.24", "older than 0.25"), ("3", "not a")],
)
def test_a_choice_that_makes_no_sense_is_refused(machine, text, said):
    result = machine("2.42", "--versions", text)

    assert result.exit_code == 1 and "--versions: " in result.output and said in result.output


@pytest.mark.skipif(not DPKG_DEB, reason="needs dpkg-deb")
def test_the_nearest_debian_suite_comes_from_the_machines_own_mirror(machine, tmp_path):
    """The suite has moved on from 2.53.3, and is filed as what it is."""
    root = tmp_path / "package"
    claiming(root / "usr/bin", "2.54.1")
    control = "Package: prometheus\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n"
    script(root / "DEBIAN/control", "").write_text(control)
    build = [DPKG_DEB, "--build", root, tmp_path / "prometheus_1_all.deb"]
    subprocess.run(build, check=True, capture_output=True, env={"PATH": SYSTEM_PATH})
    script(tmp_path / "bin/dpkg-deb", f'PATH="{SYSTEM_PATH}" exec {DPKG_DEB} "$@"')
    script(
        tmp_path / "bin/apt-get",
        'case "$*" in indextargets*) echo stable main http://other.invalid/apt/; '
        "echo bookworm main http://mirror.invalid/debian/;; "
        f"*update) /bin/cat sources.list >> {tmp_path}/asked;; *) /bin/cp {tmp_path}/prometheus_1_all.deb .;; esac",
    )

    assert "cache/versions/prometheus-2.54.1/prometheus" in machine("2.51").output
    assert (tmp_path / "asked").read_text().endswith("keyring.gpg] http://mirror.invalid/debian/ trixie main\n")


def test_the_log_shows_each_fetch_and_process_but_not_the_mirrors_address(releases, tools, caplog, capfd, monkeypatch):
    publish(releases / "hunter2", tools)
    monkeypatch.setenv("PAGEDRILL_RELEASES_URL", os.environ["PAGEDRILL_RELEASES_URL"] + "/hunter2")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    caplog.set_level("DEBUG")
    locate_tools(print)

    for said in ("fetching prometheus", "promtool --version", "ended with status 0 after", "listens on 127.0.0.1:"):
        assert said in caplog.text
    assert "hunter2" not in caplog.text + "".join(capfd.readouterr())
