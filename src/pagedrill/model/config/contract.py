"""What was promised."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pagedrill.model.config.attestations import Attestation, Waiver
from pagedrill.model.config.change_windows import ChangeWindow
from pagedrill.model.config.contract_consistency import Draft, edition_of, texts_of
from pagedrill.model.config.schema import (
    Channel,
    Duration,
    Edition,
    Faults,
    Format,
    LabelName,
    Misfit,
    Name,
    NamesFaults,
    OneOrMany,
    OneOrManyPhrases,
    Period,
    Schema,
    each_as_known,
    listed,
    one_of,
    respelt,
)
from pagedrill.model.durations import parse_duration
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
    *("acknowledged_within", "escalates_within", "bridge", "tools"),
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


class Desk(Schema):
    """A team that can be paged or told."""

    owner: str = ""


class Clause(NamesFaults):
    """One promise about some faults: either an inclusion (`covers`) or an exclusion (`excludes`)."""

    never_blank = frozenset({*_OF_AN_INCLUSION, *_OF_AN_EXCLUSION} - {"action", "tools"})

    id: Name
    title: str = ""
    desks: Annotated[tuple[Name, ...], OneOrManyPhrases, Field(alias="desk", min_length=1)]

    covers: Faults = ()
    within: Duration = 0
    requires: Annotated[tuple[Channel, ...], OneOrMany, Field(min_length=1)] = ("page",)
    names: Annotated[tuple[Annotated[str, one_of("name", NAMEABLE)], ...], OneOrMany] = ()
    action: str = ""
    tools: Annotated[tuple[Name, ...], OneOrManyPhrases] = ()
    resolves_within: Duration = 0
    max_pages: Annotated[int, Field(ge=1)] = 0
    acknowledged_within: Duration = 0
    escalates_within: Duration = 0
    bridge: bool = False

    excludes: Faults = ()
    quiet_for: Duration = 600
    forbids: Annotated[tuple[Channel, ...], OneOrMany, Field(min_length=1)] = ("page",)
    handed_to: str = ""

    @property
    def faults(self) -> tuple[str, ...]:
        return expand(self.covers or self.excludes, self._edition)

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
        if is_whole and covers and "within" not in data:
            yield Misfit(f"{title} covers faults, so it needs a deadline under 'within'")
        kind, foreign = ("covers", _OF_AN_EXCLUSION) if covers else ("excludes", _OF_AN_INCLUSION)
        for key in sorted(data.keys() & foreign):
            yield Misfit(f"'{key}' has no meaning in a clause that {kind} faults", key)
        if HEALTHY_BASELINE in expand(map(as_catalogued, texts_of(covers)), edition=1):
            yield Misfit("healthy_baseline is not a fault, so it belongs under 'excludes'", "covers")


class Freshness(Schema):
    """The promise that no telemetry is older than this."""

    max_age: Duration


class Retention(Schema):
    """The promise that telemetry is kept for this long."""

    at_least: Period


class PayloadPolicy(Schema):
    """The promise that no notification holds prompt text, should any get into telemetry under this label."""

    prompts: Annotated[str, one_of("policy", ("forbidden",))]
    label: LabelName = "prompt"


class Contract(Schema):
    """A contract file: the desks, the clauses and the other terms."""

    never_blank = (FRESHNESS, PAYLOAD, RETENTION, ON_CALL, "thresholds", "fatal_xids", "change_windows", *WORDED_TERMS)

    format: Format
    catalogue: Edition = 1
    title: str = ""
    desks: dict[Name, Desk]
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
        """Each mention of a desk as the desk was declared, and the defaults of the contract's edition."""
        edition = edition_of(data)
        tidy = {"fatal_xids": default_fatal_xids(edition), **data}
        if isinstance(data.get("desks"), str | list) and (names := texts_of(data["desks"])) == listed(data["desks"]):
            tidy["desks"] = dict.fromkeys(names)
        desks = declared if isinstance(declared := tidy.get("desks"), dict) else {}

        def with_desks(key: str, value: Any) -> Any:
            if folded(key) in ("desk", "on_call") and value is not None:
                return each_as_known(value, desks)
            return as_known(value, desks) if folded(key) == "handed_to" and isinstance(value, str) else value

        if isinstance(clauses := data.get("clauses"), list):
            tidy["clauses"] = [
                {key: with_desks(key, value) for key, value in clause.items()} if isinstance(clause, dict) else clause
                for clause in clauses
            ]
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
        yield from draft.ids_taken_twice([FRESHNESS, *judged])
        yield from draft.contradictions()
        if is_whole:
            yield from draft.statements_about_nothing(judged, worded)

    def model_post_init(self, context: Any) -> None:
        for part in (*self.clauses, *self.change_windows, *self.waivers):
            part._edition = self.catalogue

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
        return [clause for clause in self.clauses if fault in clause.faults]
