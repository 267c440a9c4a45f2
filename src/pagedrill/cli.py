"""The `pagedrill` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from pagedrill.binaries.locate import locate_tools
from pagedrill.binaries.programs import dotted
from pagedrill.injection.journal import Journal
from pagedrill.inputs.documents import load_document, name_of
from pagedrill.inputs.ini import configured_site
from pagedrill.model.errors import DrillError
from pagedrill.model.site import Site

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _say(text: str) -> None:
    typer.echo(text, err=True)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DrillError as error:
        _say(f"pagedrill: {error}")
        raise typer.Exit(1) from None


@app.callback()
def main() -> None:
    """Acceptance tests for 24/7 GPU-cluster monitoring. Run the drills with `pytest features/`."""


@app.command()
def setup() -> None:
    """Find or fetch Prometheus, promtool and Alertmanager. Installs nothing system-wide and starts no service."""
    with _plain_errors():
        tools = locate_tools(_say)
    for name, program in vars(tools).items():
        typer.echo(f"{name} {dotted(program.version)}  {program.path}")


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
            typer.echo(f"{journal.site_name}: {failure or f'done: {summary}'}", err=bool(failure))
            failed, undone = failed or bool(failure), undone + 1
    if failed:
        raise typer.Exit(1)
    typer.echo("No fault is left in place." if undone else "No fault was left in place.")
