"""A scenario drilled in this process, so that a test can go on to run trials of its own on the same target."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench import AS_OF

from pagedrill.engine.drill import Drill
from pagedrill.engine.features.gherkin import Scenario
from pagedrill.engine.planning.vocabulary import Vocabulary
from pagedrill.engine.session import Options, Session
from pagedrill.model.run.plan import Step

PAGED = "the contracted desk is paged in time"


@contextmanager
def drilled(bench, when, then=PAGED, given="a healthy cluster"):
    """Gives the drill, and the subject with its target still open."""
    with ExitStack() as held:
        options = Options(bench.path("site.yaml"), as_of=AS_OF, scratch=bench.scratch)
        session = Session(options, Vocabulary(), held, print)
        held.enter_context(session.subject.target.opened())
        steps = [Step("given", "Given", given), Step("when", "When", when), Step("then", "Then", then)]
        drill = Drill(session, Scenario(Path("own.feature"), "Own", "Own", {}, frozenset(), steps))
        drill.prepare()
        drill.run()
        if drill.bug:
            raise drill.bug
        yield drill, session.subject


def result_of(bench, when, **steps):
    with drilled(bench, when, **steps) as (drill, _):
        return drill.result()


def members(classes):
    """As pairs of a node's number and a part's name."""
    return {
        (number, name)
        for each in classes
        for span in each.nodes
        for number in range(span.first, span.last + 1)
        for name in each.names or [""]
    }
