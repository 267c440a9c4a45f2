"""What people have put their names to. Neither kind changes a verdict."""

import re
from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, StringConstraints

from pagedrill.model.catalogue import expand
from pagedrill.model.schema import Name, OneOrMany, Schema


def _day(value: object) -> date:
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
    except ValueError:
        pass
    raise ValueError(f"'{value}' is not a date; write it as 2030-01-31")


Day = Annotated[date, BeforeValidator(_day)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Attestation(Schema):
    """Someone's word for a term or a clause, where no drill can show it."""

    about: Name
    says: Words
    by: Words
    date: Day


class Waiver(Schema):
    """The customer will live with a clause that does not pass, for some of its faults or all, through a last day."""

    clause: Name
    reason: Words
    expires: Day
    faults: Annotated[tuple[Name, ...], OneOrMany] = ()
    by: str = ""

    def is_in_force(self, day: date) -> bool:
        return day <= self.expires

    def covers(self, clause: str, fault: str) -> bool:
        return clause == self.clause and (not self.faults or fault in expand(self.faults))
