"""Read a scenario's steps ahead of time. A live fault goes in once, so all that its checks need must be known first."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagedrill.drill import Drill
from pagedrill.model.errors import CannotInject, Unreproducible
from pagedrill.model.faults.fault import NotApplicable
from pagedrill.model.run.results import ScenarioPlan
from pagedrill.plugin.steps import perform
from pagedrill.script import Script
from pagedrill.subject import Subject
from pagedrill.targets.live.inject.schedule import Schedule


@dataclass(frozen=True)
class Foresight:
    """`obstacle` says why the scenario will inject nothing, if it will not."""

    script: Script
    plans: Sequence[Schedule] = ()
    obstacle: str = ""

    @property
    def usual(self) -> float:
        return sum(plan.usual for plan in self.plans)


def foresee(subject: Subject, plan: ScenarioPlan, steps: Sequence[tuple[str, str]]) -> Foresight:
    """A step from a conftest.py is passed over. If it needs more than was foreseen, the fault is played again."""
    drill = Drill(subject, plan)
    drill.script.is_foreseeing = True
    try:
        for kind, text in steps:
            drill.ledger.begin_step(text)
            perform(drill, kind, text)
        return Foresight(drill.script, drill.script.live_plans())
    except (CannotInject, NotApplicable, Unreproducible) as error:
        return Foresight(drill.script, obstacle=str(error))
    except Exception:
        return Foresight(drill.script, obstacle="One of its own steps raises an error, which a real run will show.")
