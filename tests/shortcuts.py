"""Work that every drill would repeat, and that a fork server can do once for them all."""

from pagedrill.binaries import locate
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.plugin import activate  # noqa: F401 (it imports all the rest)
from pagedrill.report.acceptance import acceptance_page as page
from pagedrill.report.storage import record
from pagedrill.simulation.exporters import dcgm
from pagedrill.simulation.exporters.description import data_file, described
from pagedrill.targets import staging  # noqa: F401


def trusting(tools, inspect):
    """An `inspect` that takes the suite's own binaries as checked already. Any other copy is checked as usual."""
    checked = {(name, program.path): program for name, program in vars(tools).items()}
    return lambda name, path: checked.get((name, path)) or inspect(name, path)


def prepare():
    locate.inspect = trusting(locate.locate_tools(lambda progress: None), locate.inspect)
    dcgm._fields()
    record.run_schema()
    templates = page.template().environment
    for name in templates.list_templates():
        templates.get_template(name)
    for file in data_file("dcgm").parent.glob("*.yml"):
        if file.stem != "dcgm_fields":
            described(file.stem)
    for kind in ("given", "when", "then"):
        Vocabulary().meaning(kind, "")  # this compiles every wording
