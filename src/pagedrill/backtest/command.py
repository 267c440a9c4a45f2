"""Load the site, run the backtest, and write its two files."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import TypeAdapter

from pagedrill.backtest.backtester import Backtester
from pagedrill.backtest.page import backtest_html
from pagedrill.backtest.period import Period
from pagedrill.backtest.result import Backtest
from pagedrill.binaries.locate import locate_tools
from pagedrill.clients.prometheus_api import PrometheusApi, with_its_flavour
from pagedrill.clients.server_options import HISTORY
from pagedrill.files.documents import load_agreement
from pagedrill.files.out_folder import write_out
from pagedrill.model.errors import DrillError, Unavailable, Unreproducible
from pagedrill.report.redaction import Redaction
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.prometheus.rule_engine import VICTORIAMETRICS


def run_backtest(
    site_file: Path, options: Mapping[str, str], period: Period, load: int, out: Path, say: Callable[[str], None]
) -> Backtest:
    """`load` is a percentage. What can be wrong with the options shows before the long work begins."""
    site, contract = load_agreement(site_file)
    endpoint = HISTORY.endpoint(options, site.content.staging.prometheus if site.content.staging else None)
    if not endpoint:
        raise DrillError("name the server with --from-prometheus, or under staging.prometheus in the site")
    try:
        PrometheusApi(endpoint, site.path.parent).query_range("vector(1)", period.end, period.end, 1)
        api = PrometheusApi(with_its_flavour(endpoint, site.path.parent), site.path.parent)
    except Unavailable as error:
        raise DrillError(str(error)) from None
    write_out(out, {})
    tools = locate_tools(say, site.content.versions.stated)
    loaded = LoadedSite(site, contract.content, tools, period.local(period.end).date(), say)
    loaded.refuse_grafana("a backtest")
    if api.flavour != VICTORIAMETRICS and (alerts := loaded.rules.alerts) and all(r.group.vmalert for r in alerts):
        raise DrillError("vmalert runs these rules, so a backtest needs VictoriaMetrics, which this server is not")
    secrets = [os.environ.get(endpoint.token_env or "", "").strip(), *loaded.setup().secrets]
    names = [*contract.content.desks, *site.content.receivers]
    redacted = Redaction(secrets, [site.path.parent, out], names)
    try:
        found = redacted(Backtester(loaded, contract.content, api, period, load / 100, say).run())
    except Unreproducible as error:
        raise DrillError(redacted(str(error))) from None
    as_json = TypeAdapter(Backtest).dump_json(found, indent=1)
    write_out(out, {"backtest.json": as_json + b"\n", "backtest.html": backtest_html(found).encode()})
    return found
