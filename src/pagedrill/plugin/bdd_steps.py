"""pagedrill's steps as pytest-bdd sees them. The engine plans and checks a whole scenario, so they do nothing."""

import pytest
from pytest_bdd import parsers, step

from pagedrill.engine.drill import Drill
from pagedrill.engine.planning.vocabulary import Vocabulary

DRILL = pytest.StashKey[Drill]()


class KnownStep(parsers.StepParser):
    """Matches each step of one kind that is in the run's vocabulary."""

    vocabulary: Vocabulary

    def is_matching(self, name: str) -> bool:
        return self.vocabulary.meaning(self.name, name) is not None

    def parse_arguments(self, name: str) -> dict[str, object]:
        return {}


@step(KnownStep("given"), "given")
@step(KnownStep("when"), "when")
@step(KnownStep("then"), "then")
def known_step(request: pytest.FixtureRequest) -> None:
    if DRILL not in request.node.stash:
        pytest.fail("pagedrill's steps run only from a .feature file named on the command line", pytrace=False)
