"""What was promised."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from pagedrill.model.config.attestations import Attestation, Waiver
from pagedrill.model.config.calendars import Calendar
from pagedrill.model.config.change_windows import ChangeWindow
from pagedrill.model.config.contract_consistency import ONE_DESK, Draft, edition_of, texts_of
from pagedrill.model.config.deadlines import Deadline, Period, Periods, deadline_of, in_business_time
from pagedrill.model.config.schema import (
    Channel,
    Duration,
    Edition,
    Faults,
    Format,
    LabelName,
    LongDuration,
    Misfit,
    Name,
    Names,
    NamesFaults,
    OneOrMany,
    OneOrManyPhrases,
    Schema,
    each_as_known,
    listed,
    one_of,
    respelt,
)
from pagedrill.model.config.unsupported_terms import OF_A_CLAUSE, OF_A_CONTRACT
from pagedrill.model.durations import MINUTE, parse_duration, spoken
from pagedrill.model.faults.catalogue import (
    FAULTS,
    HEALTHY_BASELINE,
    THRESHOLDS,
    as_catalogued,
    default_fatal_xids,
    default_threshold,
    expand,
    in_catalogue,
)
from pagedrill.model.faults.node_type import NodeType
from pagedrill.model.spelling import as_known, folded
from pagedrill.model.units import NUMBER, read_celsius, read_number, read_share

FRESHNESS = "freshness"
PAYLOAD = "payload"
RETENTION = "retention"
ON_CALL = "on_call"
# The start of the id of a clause that a scenario's own steps state.
STATED = "scenario: "
# Terms in words, which only people can confirm.
WORDED_TERMS = ("region", "access", "rota", "join_rights", "vendor_escalation")
NAMEABLE = ("node", "gpu", "link", "port", "device", "exporter", "rack", "workload", "owner", "action")
_OF_AN_EXCLUSION = ("quiet_for", "forbids", "handed_to")
_OF_AN_INCLUSION = (
    *("within", "requires", "names", "action", "resolves_within", "max_pages"),
    *("acknowledged_within", "escalates_within", "escalates_to", "escalates_after", "bridge", "tools"),
    *("calendar", "on_time", "tier"),
)


def _read_seconds(text: str) -> float:
    plain = text.strip().removeprefix("±").strip()
    return float(read_number(plain)) if re.fullmatch(NUMBER, plain) else parse_duration(plain)


def _threshold(given: tuple[str, int, object]) -> float:
    """Pydantic does not tell a value its key or the contract's edition, so it brings both along."""
    name, edition, written = given
    if name not in THRESHOLDS:
        return 0  # its key is refused
    unit, (low, high), default = THRESHOLDS[name].unit, THRESHOLDS[name].between, default_threshold(name, edition)
    if not isinstance(written, str | int | float):
        raise ValueError("expected a number")
    try:
        value = float(written)
    except ValueError:
        value = {"°C": read_celsius, "seconds": _read_seconds}.get(unit, read_share)(str(written))
    if not low <= value <= high:
        hint = f" (any other unit must be written, as in {default * 1000:g}ms)" if unit == "seconds" else ""
        raise ValueError(f"it must lie between {low:g} and {high:g} {unit}{hint}; the default is {default:g}")
    return value


ThresholdValue = Annotated[float, BeforeValidator(_threshold)]  # read in the units of what it measures


def _share(value: object) -> float:
    try:
        share = float(read_share(str(value)))
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise ValueError(f"'{value}' is not a share of the faults; write it as 95%, with no period and no deadline")
    return share


class Desk(Schema):
    """A team that can be paged or told."""

    owner: str = ""


class Tier(Schema):
    """The terms of an inclusion, which several clauses can share."""

    never_blank = frozenset({*_OF_AN_INCLUSION, *_OF_AN_EXCLUSION, "node_types"} - {"action", "tools"})
    unsupported = OF_A_CLAUSE

    title: str = ""
    desks: Annotated[tuple[Name, ...], OneOrManyPhrases, Field(alias="desk", min_length=1)] = ()
    node_types: Annotated[Names, Field(min_length=1)] = ()
    periods: Annotated[Periods, Field(alias="within")] = (Period(0),)
    calendar: str = ""
    on_time: Annotated[float, BeforeValidator(_share)] = 1
    requires: Annotated[tuple[Channel, ...], OneOrMany, Field(min_length=1)] = ("page",)
    names: Annotated[tuple[Annotated[str, one_of("name", NAMEABLE)], ...], OneOrMany] = ()
    action: str = ""
    tools: Annotated[tuple[Name, ...], OneOrManyPhrases] = ()
    resolves_within: Duration = 0
    max_pages: Annotated[int, Field(ge=1)] = 0
    acknowledged_within: Duration = 0
    escalates_within: Duration = 0
    escalates_after: Duration = 0
    escalates_to: str = ""
    bridge: bool = False


class Clause(Tier, NamesFaults):
    """One promise about some faults: either an inclusion (`covers`) or an exclusion (`excludes`)."""

    _calendars: dict[str, Calendar] = PrivateAttr(default_factory=dict)

    id: Name
    desks: Annotated[tuple[Name, ...], OneOrManyPhrases, Field(alias="desk", min_length=1)]
    covers: Faults = ()
    tier: str = ""

    excludes: Faults = ()
    quiet_for: Duration = 600
    forbids: Annotated[tuple[Channel, ...], OneOrMany, Field(min_length=1)] = ("page",)
    handed_to: str = ""

    @property
    def faults(self) -> tuple[str, ...]:
        return expand(self.covers or self.excludes, self._edition)

    def due(self, onset: datetime) -> datetime:
        """By when the desk must be told of a fault that begins at this moment, which must have a zone."""
        return datetime.fromtimestamp(self.deadline.due(onset.timestamp()), UTC)

    @property
    def deadline(self) -> Deadline:
        return deadline_of(self.periods, self._calendars, self.calendar)

    @property
    def within(self) -> float:
        """The least time that any onset is allowed."""
        return self.deadline.shortest

    def applies_to(self, kind: NodeType) -> bool:
        return not self.node_types or any(folded(each) in (folded(kind.name), kind.role) for each in self.node_types)

    @property
    def time_to_answer(self) -> float:
        """How long the first desk has to itself, before its page may be escalated."""
        acknowledging = self.acknowledged_within if self.acknowledged_within < self.escalates_within else 0
        return self.escalates_after or acknowledging or min(MINUTE, self.escalates_within / 2)

    @property
    def main_channel(self) -> str:
        """The notification that must name things, keep within `max_pages` and resolve."""
        return "page" if "page" in self.requires else self.requires[0]

    @classmethod
    def _misfits(cls, data: dict[str, Any], is_whole: bool) -> Iterator[Misfit]:
        title, covers = f"clause {data.get('id', '')}".strip(), data.get("covers")
        if bool(covers) == bool(data.get("excludes")):
            if is_whole or covers:
                yield Misfit(f"{title} needs either 'covers' or 'excludes', and not both")
            return
        if is_whole and covers and "within" not in data and "tier" not in data:
            yield Misfit(f"{title} covers faults, so it needs a deadline under 'within'")
        kind, foreign = ("covers", _OF_AN_EXCLUSION) if covers else ("excludes", _OF_AN_INCLUSION)
        for key in sorted(data.keys() & foreign):
            yield Misfit(f"'{key}' has no meaning in a clause that {kind} faults", key)
        if is_whole and covers and "escalates_to" in data and "escalates_within" not in data:
            yield Misfit("'escalates_to' needs a time; add one, as in 'escalates_within: 30m'", "escalates_to")
        if is_whole and covers and "escalates_after" in data and "escalates_to" not in data:
            yield Misfit("'escalates_after' needs the desk that must wait; add 'escalates_to'", "escalates_after")
        if HEALTHY_BASELINE in expand(map(as_catalogued, texts_of(covers)), edition=1):
            yield Misfit("healthy_baseline is not a fault, so it belongs under 'excludes'", "covers")

    @model_validator(mode="after")
    def _can_be_escalated(self) -> Self:
        if self.escalates_to in self.desks:
            cause = f"the {self.escalates_to} desk is told first, so nothing escalates to it; name another desk"
            raise Misfit(cause, "escalates_to")
        if self.escalates_after >= self.escalates_within > 0:
            cause = f"that leaves no time to escalate in; write less than {spoken(self.escalates_within)}"
            raise Misfit(f"escalates_after: {cause}", "escalates_after")
        return self


def _with_its_tier(clause: Any, tiers: dict[str, Any]) -> Any:
    """What the clause says itself comes first."""
    if not isinstance(clause, dict):
        return clause
    own = {folded(key): value for key, value in clause.items()}
    name = as_known(str(own.get("tier")), tiers)
    if not (isinstance(tier := tiers.get(name), dict) and own.get("covers")):
        return clause
    left_out = {*own, "title"} | ({"calendar"} if "within" in own and not in_business_time(own["within"]) else set())
    known = {field.alias or key for key, field in Tier.model_fields.items()} - left_out
    return {key: value for key, value in tier.items() if folded(key) in known} | clause


class Freshness(Schema):
    """The promise that no telemetry is older than this."""

    max_age: Duration


class Retention(Schema):
    """The promise that telemetry is kept for this long."""

    at_least: LongDuration


class PayloadPolicy(Schema):
    """The promise that no notification holds prompt text, should any get into telemetry under this label."""

    prompts: Annotated[str, one_of("policy", ("forbidden",))]
    label: LabelName = "prompt"


class Contract(Schema):
    """A contract file: the desks, the clauses and the other terms."""

    never_blank = (FRESHNESS, PAYLOAD, RETENTION, ON_CALL, "thresholds", "fatal_xids", "change_windows", *WORDED_TERMS)
    unsupported = OF_A_CONTRACT

    format: Format
    catalogue: Edition = 1
    title: str = ""
    desks: dict[Name, Desk]
    calendars: dict[Name, Calendar] = Field(default_factory=dict)
    tiers: dict[Name, Tier] = Field(default_factory=dict)
    clauses: Annotated[tuple[Clause, ...], Field(min_length=1)]
    freshness: Freshness | None = None
    thresholds: dict[Annotated[str, one_of("threshold", THRESHOLDS)], ThresholdValue] = Field(default_factory=dict)
    fatal_xids: Annotated[tuple[Annotated[int, Field(ge=1)], ...], OneOrMany, Field(min_length=1)] = ()
    change_windows: Annotated[tuple[ChangeWindow, ...], OneOrMany] = ()
    payload: PayloadPolicy | None = None
    retention: Retention | None = None
    on_call: Annotated[tuple[Name, ...], OneOrManyPhrases] = ()
    own_faults: Annotated[tuple[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], ...], OneOrMany] = ()
    region: str = ""
    access: str = ""
    rota: str = ""
    join_rights: str = ""
    vendor_escalation: str = ""
    attestations: Annotated[tuple[Attestation, ...], OneOrMany] = ()
    waivers: Annotated[tuple[Waiver, ...], OneOrMany] = ()

    @classmethod
    def _tidied(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Each desk as it was declared, each clause with its tier's terms, and the defaults of the edition."""
        edition = edition_of(data)
        tidy = {"fatal_xids": default_fatal_xids(edition), **data}
        if isinstance(data.get("desks"), str | list) and (names := texts_of(data["desks"])) == listed(data["desks"]):
            tidy["desks"] = dict.fromkeys(names)
        desks = declared if isinstance(declared := tidy.get("desks"), dict) else {}

        def with_desks(key: str, value: Any) -> Any:
            if folded(key) in ("desk", "on_call") and value is not None:
                return each_as_known(value, desks)
            return as_known(value, desks) if folded(key) in ONE_DESK and isinstance(value, str) else value

        def naming_desks(terms: Any) -> Any:
            return {key: with_desks(key, value) for key, value in terms.items()} if isinstance(terms, dict) else terms

        tiers = {}
        if isinstance(data.get("tiers"), dict):
            tiers = tidy["tiers"] = {name: naming_desks(tier) for name, tier in data["tiers"].items()}
        if isinstance(clauses := data.get("clauses"), list):
            tidy["clauses"] = [_with_its_tier(naming_desks(clause), tiers) for clause in clauses]
        if ON_CALL in data:
            tidy[ON_CALL] = with_desks(ON_CALL, data[ON_CALL])
        if isinstance(data.get("thresholds"), dict):
            stated = respelt(data["thresholds"], THRESHOLDS)
            tidy["thresholds"] = {name: (name, edition, written) for name, written in stated.items()}
        return tidy

    @classmethod
    def _misfits(cls, data: dict[str, Any], is_whole: bool) -> Iterator[Misfit]:
        judged = [name for name in (FRESHNESS, PAYLOAD, RETENTION, ON_CALL) if data.get(name)]
        worded = [name for name in (*WORDED_TERMS, "change_windows") if data.get(name)]
        draft = Draft(data)
        yield from draft.unknown_faults()
        yield from draft.later_thresholds()
        yield from draft.unknown_desks()
        yield from draft.unknown_tiers()
        yield from draft.unknown_calendars()
        yield from draft.ids_taken_twice([FRESHNESS, *judged])
        yield from draft.contradictions()
        if is_whole:
            yield from draft.statements_about_nothing(judged, worded)

    def model_post_init(self, context: Any) -> None:
        for part in (*self.clauses, *self.change_windows, *self.waivers):
            part._edition = self.catalogue
        for clause in self.clauses:
            clause._calendars = self.calendars

    @property
    def known_faults(self) -> list[str]:
        """Those of its edition of the catalogue, and then its own."""
        return list(dict.fromkeys([*in_catalogue("*", self.catalogue), *self.own_faults]))

    @property
    def later_faults(self) -> set[str]:
        """Those that came after its edition. Their shipped scenarios do not apply to it."""
        return {fault for fault, kind in FAULTS.items() if kind.edition > self.catalogue}

    def clause(self, id: str) -> Clause | None:
        return next((clause for clause in self.clauses if clause.id == id), None)

    def inclusions(self, fault: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.covers and fault in clause.faults]

    def mentioning(self, fault: str) -> list[Clause]:
        return [clause for clause, faults in self._faults_of_clauses if fault in faults]

    @cached_property
    def _faults_of_clauses(self) -> list[tuple[Clause, tuple[str, ...]]]:
        return [(clause, clause.faults) for clause in self.clauses]
