"""`pagedrill canary`: from a site file and a few options to a running canary."""

import json
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import yaml

from pagedrill.canary.scrape_config import discovered, scrape_configs
from pagedrill.canary.server import Addresses, Canary, emulated, target_group
from pagedrill.clients.http import secret
from pagedrill.files.documents import Document
from pagedrill.http_server import address_of
from pagedrill.model.config.site import Site
from pagedrill.model.errors import DrillError
from pagedrill.simulation.jobs import scrape_jobs, spare_fleet, vendors_prometheus
from pagedrill.simulation.scrape import Job

_DEFAULT_CONTROL_PORT = 9750
_HEADER = """\
# pagedrill's canary: emulated exporters for {nodes}. No hardware is behind them.
# Add these jobs to Prometheus. Give each the scrape_interval and metric_relabel_configs of the real job that it
# stands beside, and keep the labels: the same rules and routes must treat these targets like any others.
"""


def addresses_for(site: Site, listen: str, advertise: str, port: int, control: str) -> Addresses:
    if not advertise and listen in ("0.0.0.0", "::", ""):
        raise DrillError(f"with --listen={listen}, say under --advertise how the monitoring reaches this host")
    host, control_port = "127.0.0.1", urlsplit(site.canary.url).port or _DEFAULT_CONTROL_PORT
    if control:
        host, _, number = control.rpartition(":")
        if not (host and number.isdecimal() and int(number) <= 65535):
            raise DrillError("write --control as a host and a port, such as 127.0.0.1:9750")
        control_port = int(number)
    return Addresses(listen, advertise or listen, port, host.strip("[]"), control_port)


def scrape_config_text(document: Document[Site], addresses: Addresses, static: bool) -> str:
    if not addresses.first_port:
        raise DrillError("with --port=0 the ports are known only once the canary runs, so leave out --print-only")
    jobs = _jobs(document)
    ports = [addresses.port(offset) for offset in range(len(emulated(jobs)) + 1)]
    return _text(document.content, jobs, addresses.advertise, ports, static)


def run_canary(document: Document[Site], addresses: Addresses, static: bool, say: Callable[[str], None]) -> None:
    site, jobs = document.content, _jobs(document)
    try:
        token = secret(site.canary.token_env)
    except DrillError as error:
        raise DrillError(f"{error}; the canary takes orders only with that token, so choose one") from None
    canary = Canary(jobs, addresses, token)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    ports = [canary.discovery.port, *(process.port for process in canary.processes)]
    with suppress(KeyboardInterrupt):
        print(_text(site, jobs, addresses.advertise, ports, static), end="", flush=True)
        orders = address_of(addresses.control_host, canary.control.port)
        say(f"pagedrill: the canary serves {len(canary.processes)} exporters, and takes orders on http://{orders}")
        canary.serve_forever()


def _jobs(document: Document[Site]) -> list[Job]:
    return scrape_jobs(document, vendors_prometheus(document), spare_fleet(document.content))


def _text(site: Site, jobs: Sequence[Job], host: str, ports: Sequence[int], static: bool) -> str:
    placed = list(zip(emulated(jobs), ports[1:], strict=True))
    targets = {job: discovered(job, address_of(host, ports[0])) for job in jobs}
    if static:
        groups = {job: [target_group(each, host, port) for each, port in placed if each.job is job] for job in jobs}
        targets = {job: {"static_configs": listed} for job, listed in groups.items()}
    # Through JSON, which turns the loader's own kinds of text into plain strings.
    config = json.loads(json.dumps({"scrape_configs": scrape_configs(targets)}))
    return _HEADER.format(nodes=", ".join(site.canary.nodes)) + yaml.safe_dump(config, sort_keys=False)
