"""The `pagedrill` command."""

import os
import shlex
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from pagedrill.binaries.conda_forge import PACKAGES, locate_renderer
from pagedrill.binaries.locate import locate_tools
from pagedrill.binaries.victoriametrics import locate_victoriametrics
from pagedrill.clients.server_options import ALERTMANAGER, HISTORY, PROMETHEUS, servers_in, with_server_options
from pagedrill.files.documents import load_document, name_of
from pagedrill.files.ini import configured_site
from pagedrill.injection.interruptions import Interruptions, unless_ignored
from pagedrill.injection.journal import Journal
from pagedrill.model.config.site import Site, VersionsAlone
from pagedrill.model.config.versions import dotted, mismatches
from pagedrill.model.durations import parse_duration
from pagedrill.model.errors import DrillError, did_you_mean
from pagedrill.model.run.abilities import TARGETS
from pagedrill.vendor.credentials import without_link_secrets

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _say(text: str) -> None:
    typer.echo(without_link_secrets(text), err=True)


@contextmanager
def _plain_errors(status: int = 1) -> Iterator[None]:
    try:
        yield
    except DrillError as error:
        _say(f"pagedrill: {error}")
        raise typer.Exit(status) from None


@app.callback()
def main(context: typer.Context) -> None:
    """Acceptance tests for 24/7 GPU-cluster monitoring. Run the drills with `pytest features/`."""
    context.with_resource(Interruptions(unless_ignored(signal.SIGINT)))


@app.command()
def setup(
    site: Annotated[
        Path | None, typer.Option(help="Get the nearest to its versions. Default: drill_site in pytest's ini file.")
    ] = None,
    versions: Annotated[
        str, typer.Option(help="Get these instead, or fail: oldest, middle, newest, or such as 3.5/0.28.")
    ] = "",
    victoriametrics: Annotated[
        bool, typer.Option("--victoriametrics", help="Also get VictoriaMetrics and vmalert, for rules that they run.")
    ] = False,
    templates: Annotated[
        bool, typer.Option("--templates", help="Also get helm and kustomize, for charts and kustomizations.")
    ] = False,
) -> None:
    """Find or fetch Prometheus, promtool and Alertmanager. Installs nothing system-wide and starts no service."""
    with _plain_errors():
        site = site or _site_nearby()
        stated = load_document(VersionsAlone, site).content.versions.stated if site else {}
        tools = locate_tools(_say, stated, versions, fetch_nearer=True)
        more = locate_victoriametrics(_say) if victoriametrics else {}
        renderers = {name: locate_renderer(name, _say) for name in PACKAGES if templates}
    for name, program in (vars(tools) | more | renderers).items():
        typer.echo(f"{name} {dotted(program.version)}  {program.path}")
    for mismatch in mismatches(stated, tools.versions()):
        _say(str(mismatch))


def _site_nearby() -> Path | None:
    """An image may be set up before its site is copied in."""
    with suppress(DrillError):
        if (site := configured_site(Path.cwd())).exists():
            return site
    return None


@app.command()
@with_server_options(PROMETHEUS, ALERTMANAGER)
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to drill in. No file is overwritten.")],
    rules: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="The vendor's rules: a file, folder or chart. Repeatable.")
    ] = None,
    alertmanager: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Their routing. Default: the one that lies among the rules.")
    ] = None,
    prometheus: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Their prometheus.yml. Default: likewise.")
    ] = None,
    values: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Values for the Helm charts among the rules. Repeatable.")
    ] = None,
    variables: Annotated[
        list[Path] | None,
        typer.Option("--vars", metavar="FILE", help="Variables for Jinja or Ansible templates. Repeatable."),
    ] = None,
    name: Annotated[str, typer.Option(help="What reports call the subject. Default: the vendor's folder.")] = "",
    **options: str,
) -> None:
    """Write the features, a contract and a site from a vendor's files or servers; with neither, the reference."""
    from pagedrill.init.drill_folder import next_steps, write_draft, write_reference
    from pagedrill.init.live.learning import write_learned
    from pagedrill.init.rendering.rendering import Given

    given = Given(values or [], variables or [], _say)
    with _plain_errors():
        if servers := servers_in(options):
            if values or variables:
                raise DrillError("--values and --vars cannot be given with --from-prometheus")
            written = write_learned(folder, servers, rules or [], alertmanager, prometheus, name)
        elif rules:
            written = write_draft(folder, rules, alertmanager, prometheus, name, given)
        elif alertmanager or prometheus or values or variables or name:
            raise DrillError("give the vendor's rules too, with --rules; with no option, init writes the reference")
        else:
            written = write_reference(folder)
    typer.echo(without_link_secrets("\n".join(next_steps(folder, written))))


@app.command()
def render(
    site: Annotated[Path | None, typer.Option(help="The site file. Default: drill_site in pytest's ini file.")] = None,
) -> None:
    """Render the site's charts and templates again, after they or their values have changed."""
    from pagedrill.init.rendering.rendering import render_again
    from pagedrill.report.cases import printable

    with _plain_errors():
        remarks = render_again(site or configured_site(Path.cwd()), _say)
    typer.echo(without_link_secrets("\n".join(map(printable, remarks))))


@app.command()
@with_server_options(PROMETHEUS, ALERTMANAGER)
def doctor(
    site: Annotated[Path | None, typer.Option(help="The site file. Default: drill_site in pytest's ini file.")] = None,
    contract: Annotated[Path | None, typer.Option(help="A contract to use instead of the site's own.")] = None,
    target: Annotated[
        str, typer.Option(help="Only for rehearsal, lab or staging. Default: each that the site is set up for.")
    ] = "",
    **options: str,
) -> None:
    """Check the binaries, the files, the receiver mapping, access to staging and drift. Exits with 1 on a problem."""
    from pagedrill.doctor.checklist import Checklist, Entry, lines_of
    from pagedrill.doctor.checks import examine

    def show(entry: Entry) -> None:
        colour = {"warning": "yellow", "problem": "red"}.get(entry.state)
        lines = lines_of(entry, shutil.get_terminal_size((120, 24)).columns)
        typer.secho(without_link_secrets("\n".join(lines)), fg=colour)

    with _plain_errors(2):
        if target not in ("", *TARGETS):
            raise DrillError(f"--target: there is no '{target}'{did_you_mean(target, TARGETS)}")
        servers = servers_in(options)
    checklist = Checklist(show)
    examine(checklist, site, contract, target, servers)
    problems, warnings = checklist.count("problem"), checklist.count("warning")
    typer.echo(f"\n{'Not ready' if problems else 'Ready'} to drill. Problems: {problems}. Warnings: {warnings}.")
    raise typer.Exit(int(problems > 0))


@app.command()
def report(
    folder: Annotated[Path | None, typer.Argument(help="A run folder. Default: the newest in reports/.")] = None,
    history: Annotated[
        Path | None, typer.Option(help="The folder of earlier runs, for Allure's trend. Default: the run's parent.")
    ] = None,
    allure: Annotated[bool, typer.Option(help="Build the Allure report too.")] = True,
    check: Annotated[bool, typer.Option("--check", help="Only check the folder, and write nothing.")] = False,
) -> None:
    """Check a stored run against its manifest and its record, make any lost report again, and add the Allure report."""
    from pagedrill.report.storage.record import RECORD
    from pagedrill.report.storage.verification import newest_run, rebuild, verified
    from pagedrill.report.terminal import verdict_line

    with _plain_errors():
        if history and not history.is_dir():
            raise DrillError(f"--history: {history} is not a folder")
        folder = folder or newest_run(Path("reports"))
        if check:
            found = verified(folder, tolerate_lost_reports=False)
            run, listed = found.record.run, found.listed
            typer.echo(f"All {len(listed)} files match the manifest, and agree with the record.", nl=False)
            typer.echo(f" The SHA-256 of {RECORD} is {listed[RECORD]}.")
            if found.record.correction:
                _say(f"pagedrill: {found.record.correction}")
        else:
            rebuilt = rebuild(folder, lambda text: _say(f"pagedrill: {text}"), history, allure)
            run = rebuilt.run
            typer.echo("\n".join(map(str, rebuilt.pages)))
    typer.echo(verdict_line(run))


@app.command()
def diff(
    old: Annotated[Path, typer.Argument(help="The earlier run's folder, or its summary.json.")],
    new: Annotated[Path, typer.Argument(help="The later run's.")],
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a CI job's summary.")] = False,
    tolerance: Annotated[
        str, typer.Option(help="How much later a page may come. Default: 0s in a rehearsal, and 2m live.")
    ] = "",
) -> None:
    """Say what changed between two runs. Exits with 1 on a regression, and with 2 if a run is unreadable or changed."""
    from pagedrill.report.comparison import as_markdown, as_text, compare
    from pagedrill.report.storage.stored_runs import read_stored

    with _plain_errors(2):
        try:
            allowed = parse_duration(tolerance) if tolerance else None
        except ValueError as error:
            raise DrillError(f"--tolerance: {error}") from None
        runs = read_stored(old), read_stored(new)
    comparison = compare(runs[0].summary, runs[1].summary, allowed)
    typer.echo(as_markdown(comparison) if markdown else as_text(comparison))
    for text in dict.fromkeys(text for run in runs for text in (run.remark, run.damage) if text):
        _say(f"pagedrill: {text}")
    raise typer.Exit(2 if any(run.damage for run in runs) else int(comparison.has_regressed))


@app.command()
def canary(
    site: Annotated[Path | None, typer.Option(help="The site file. Default: drill_site in pytest's ini file.")] = None,
    listen: Annotated[str, typer.Option(help="Where the exporters listen.")] = "127.0.0.1",
    advertise: Annotated[str, typer.Option(help="This host, as the monitoring reaches it. Default: --listen.")] = "",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The first of its ports, or 0 for any.")] = 9760,
    control: Annotated[str, typer.Option(help="HOST:PORT for orders. Default: loopback, at canary.url's port.")] = "",
    static: Annotated[bool, typer.Option("--static", help="List the targets, and use no service discovery.")] = False,
    print_only: Annotated[bool, typer.Option("--print-only", help="Print the scrape config, and exit.")] = False,
) -> None:
    """Serve emulated exporters for a few spare nodes, and print the scrape config to hand to the vendor."""
    from pagedrill.canary.command import (
        addresses_for,
        run_canary,
        scrape_config_text,
    )  # slow, and `recover` must not be

    with _plain_errors():
        document = load_document(Site, site or configured_site(Path.cwd()))
        where = addresses_for(document.content, listen, advertise, port, control)
        if print_only:
            typer.echo(scrape_config_text(document, where, static), nl=False)
        else:
            run_canary(document, where, static, _say)


@app.command()
def recover(
    site: Annotated[Path | None, typer.Option(help="Only this site's faults. Default: those of every site.")] = None,
) -> None:
    """Take out the faults that a killed drill left in place."""
    failed, undone = False, 0
    with _plain_errors():
        journals = [Journal(name_of(load_document(Site, site)))] if site else Journal.of_every_site()
    for journal in journals:
        try:
            with journal.locked():
                outcomes = journal.recover()
        except DrillError as error:
            outcomes = [("", str(error))]
        for summary, failure in outcomes:
            outcome = without_link_secrets(failure or f"done: {summary}")
            typer.echo(f"{journal.site_name}: {outcome}", err=bool(failure))
            failed, undone = failed or bool(failure), undone + 1
    if failed:
        raise typer.Exit(1)
    typer.echo("No fault is left in place." if undone else "No fault was left in place.")


@app.command()
@with_server_options(HISTORY)
def backtest(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write backtest.json and backtest.html.")],
    site: Annotated[Path | None, typer.Option(help="The site file. Default: drill_site in pytest's ini file.")] = None,
    last: Annotated[str, typer.Option(help="How much history to read.")] = "14d",
    until: Annotated[str, typer.Option(help="Where it ends, such as 2030-01-31T00:00Z. Default: now.")] = "",
    zone: Annotated[str, typer.Option(help="The time zone that tells day from night.")] = "UTC",
    load: Annotated[int, typer.Option(min=1, max=100, help="The percentage of the time that a query may run.")] = 80,
    **options: str,
) -> None:
    """Run the vendor's rules and routing over real history, and page nobody. Exits with 1 if a part was left out."""
    from pagedrill.backtest.command import run_backtest
    from pagedrill.backtest.period import period_of

    with _plain_errors(2):
        found = run_backtest(
            site or configured_site(Path.cwd()), options, period_of(last, until, zone), load, out, _say
        )
    typer.echo("\n".join([*found.headlines(), str(out / "backtest.html")]))
    raise typer.Exit(int(found.has_omissions))


@app.command()
def replay(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write replay.json and replay.html.")],
    trace: Annotated[
        Path | None, typer.Argument(metavar="[TRACE]", help="A CSV file of incidents. Default: the InfiniteHBD trace.")
    ] = None,
    site: Annotated[Path | None, typer.Option(help="The site file. Default: drill_site in pytest's ini file.")] = None,
    zone: Annotated[str, typer.Option(help="The time zone of the trace's times, and of day and night.")] = "UTC",
    dates: Annotated[str, typer.Option(help="How to read 03/04/2030: day-first or month-first.")] = "",
) -> None:
    """Play a history of faults through the vendor's rules and routing. Exits with 1 if a page is late or missed."""
    from pagedrill.replay.command import run_replay

    with _plain_errors(2):
        found = run_replay(site or configured_site(Path.cwd()), trace, zone, dates, out, _say)
    typer.echo("\n".join([*found.headlines(), str(out / "replay.html")]))
    raise typer.Exit(int(found.missed > 0))


@app.command()
def mend(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write mend.patch, mend.html and mend.json.")],
    site: Annotated[Path | None, typer.Option(help="The site file. Default: drill_site in pytest's ini file.")] = None,
    tags: Annotated[
        list[str] | None, typer.Option("-m", metavar="TAG", help="Mend only the scenarios with this tag. Repeatable.")
    ] = None,
    features: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="The scenarios. Default: features/ beside the site, or here."),
    ] = None,
) -> None:
    """Propose a patch to the vendor's files, and prove it by rehearsal. Exits with 1 if a scenario still fails."""
    from pagedrill.mend.command import PAGE, PATCH, run_mend
    from pagedrill.report.cases import printable

    with _plain_errors(2):
        site = site or configured_site(Path.cwd())
        repair = run_mend(site, features or [], tags or [], out, _say)
    lines = [f"{number}. {hunk.title}" for number, hunk in enumerate(repair.hunks, start=1)]
    lines += [f"In words: {request.ask}" for request in repair.requests]
    lines += [repair.headline, f"The {'patched copy' if repair.hunks else 'monitoring'} is {repair.verdict.upper()}."]
    if repair.hunks:
        folder = os.path.normpath(site.parent / repair.folder)
        lines.append(f"To apply it: patch -p1 -d {shlex.quote(folder)} < {shlex.quote(str(out / PATCH))}")
    typer.echo("\n".join([*map(printable, lines), str(out / PAGE)]))
    raise typer.Exit(int(repair.still_failing > 0))


@app.command()
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN...", help="The run folder of each vendor.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the page.")],
) -> None:
    """Put several vendors' runs under one contract side by side. Exits with 2 if their contracts differ."""
    from pagedrill.files.out_folder import write_out
    from pagedrill.report.bids.page import bids_html, read_bids
    from pagedrill.report.cases import printable

    with _plain_errors(2):
        bids = read_bids(runs)
        if any(out.resolve().is_relative_to(run.resolve()) for run in runs):
            raise DrillError("--out lies in a run folder, which must stay as its run left it")
        write_out(out.parent, {out.name: bids_html(bids).encode()})
    for bid in bids:
        passing = f"{bid.counts['pass']} of {len(bid.clauses)} clauses pass"
        typer.echo(printable(f"{bid.name}: {bid.run.verdict.upper()}, {passing}"))
    typer.echo(str(out))
