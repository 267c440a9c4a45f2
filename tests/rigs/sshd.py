"""Debian's sshd on loopback. Its commands run as root on this machine's files, so aim them only at a test's own."""

import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from rigs.base import NODE, as_host, free_port, from_debian, need_namespaces, server, short_folder


@dataclass(frozen=True)
class Sshd:
    """`programs` comes first on the remote PATH."""

    node: str
    via: dict
    programs: Path


@contextmanager
def sshd(node=NODE):
    need_namespaces()
    if not (shutil.which("ssh") and shutil.which("ssh-keygen")):
        pytest.skip("there is no ssh client")
    home = from_debian("sshd", ["openssh-server", "libwrap0"], ["usr/sbin/sshd", "**/libwrap.so.0"])
    with short_folder() as name:
        folder, port = Path(name), free_port()
        for made in ("run/sshd", "programs"):
            (folder / made).mkdir(parents=True)
        for key in ("host", "client"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        files = {
            "sshd_config": f"""
                ListenAddress 127.0.0.1:{port}
                HostKey {folder}/host
                AuthorizedKeysFile {folder}/client.pub
                PidFile {folder}/sshd.pid
                SetEnv PATH={folder}/programs:/usr/bin:/bin
                KexAlgorithms curve25519-sha256
                StrictModes no
                PasswordAuthentication no
                KbdInteractiveAuthentication no
                PermitUserRC no
                DisableForwarding yes
                """,
            # The account that sshd drops to is made only when the package is installed.
            "passwd": f"root:*:0:0::{folder}:/bin/sh\nsshd:*:65533:65534::/run/sshd:/usr/sbin/nologin\n",
            "known hosts": f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}",
            "ssh_config": "HostName 127.0.0.1\nIdentityAgent none\nGlobalKnownHostsFile /dev/null\n",
        }
        for file, text in files.items():
            (folder / file).write_text(text)
        script = f"""
            mount --bind run /run
            mount --bind passwd /etc/passwd
            LD_LIBRARY_PATH='{home}' exec '{home}/sshd' -D -e -f {folder}/sshd_config
            """
        own = {"identity_file": "client", "known_hosts_file": "known hosts", "config_file": "ssh_config"}
        via = {"type": "ssh", "user": "root", "port": port} | {key: str(folder / file) for key, file in own.items()}
        with server("sshd", as_host(node, script), folder, (folder / "sshd.pid").exists):
            yield Sshd(node, via, folder / "programs")
