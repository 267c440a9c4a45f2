"""The `pagedrill` command."""

import typer

from pagedrill.binaries.locate import locate_tools
from pagedrill.binaries.programs import dotted
from pagedrill.model.errors import DrillError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Acceptance tests for 24/7 GPU-cluster monitoring. Run the drills with `pytest features/`."""


@app.command()
def setup() -> None:
    """Find or fetch Prometheus, promtool and Alertmanager. Installs nothing system-wide and starts no service."""
    try:
        tools = locate_tools(lambda progress: typer.echo(progress, err=True))
    except DrillError as error:
        typer.echo(f"pagedrill: {error}", err=True)
        raise typer.Exit(1) from None
    for name, program in vars(tools).items():
        typer.echo(f"{name} {dotted(program.version)}  {program.path}")
