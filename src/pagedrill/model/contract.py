"""What was promised."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pagedrill.model.catalogue import (
    DEFAULT_FATAL_XIDS,
    DEFAULT_THRESHOLDS,
    DOMAINS,
    HEALTHY_BASELINE,
    THRESHOLD_RANGES,
    expand,
    in_catalogue,
)
from pagedrill.model.errors import did_you_mean
from pagedrill.model.schema import (
    Channel,
    Duration,
    Edition,
    Faults,
    LabelName,
    Misfit,
    Name,
    OneOrMany,
    Period,
    Schema,
    each_as_known,
    one_of,
    respelt,
)
from pagedrill.model.spelling import folded
from pagedrill.model.statements import Attestation, Waiver
from pagedrill.model.windows import ChangeWindow

FRESHNESS = "freshness"
PAYLOAD = "payload"
RETENTION = "retention"
ON_CALL = "on_call"
# The start of the id of a clause that a scenario's own steps state.
STATED = "scenario: "
# Terms in words, which only people can confirm.
WORDED_TERMS = ("region", "access", "rota", "join_rights", "vendor_escalation")
NAMEABLE = ("node", "gpu", "link", "port", "device", "exporter", "rack", "workload", "owner", "action")


class Desk(Schema):
    owner: str = ""


class Clause(Schema):
    """Either an inclusion (`covers`) or an exclusion (`excludes`)."""

    id: Name
    title: str = ""
    desks: Annotated[tuple[Name, ...], OneOrMany, Field(alias="desk", min_length=1)]

    covers: Faults = ()
    within: Duration = 0
    requires: Annotated[tuple[Channel, ...], OneOrMany, Field(min_length=1)] = ("page",)
    names: Annotated[tuple[Annotated[str, one_of("name", NAMEABLE)], ...], OneOrMany] = ()
    action: str = ""
    tools: Annotated[tuple[Name, ...], OneOrMany] = ()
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
        return expand(self.covers or self.excludes)

    @property
    def main_channel(self) -> str:
        """The notification that must name things, keep within `max_pages` and resolve."""
        return "page" if "page" in self.requires else self.requires[0]

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.covers) == bool(self.excludes):
            raise Misfit(f"clause {self.id} needs either 'covers' or 'excludes', and not both")
        if self.covers and not self.within:
            raise Misfit(f"clause {self.id} covers faults, so it needs a deadline under 'within'")
        if self.covers:
            kind, foreign = "covers", {"quiet_for", "forbids", "handed_to"}
        else:
            kind, foreign = "excludes", {"within", "requires", "names", "action", "resolves_within", "max_pages"}
            foreign |= {"acknowledged_within", "escalates_within", "bridge", "tools"}
        if misplaced := sorted(foreign & self.model_fields_set):
            raise Misfit(f"'{misplaced[0]}' has no meaning in a clause that {kind} faults", misplaced[0])
        if HEALTHY_BASELINE in expand(self.covers):
            raise Misfit("healthy_baseline is not a fault, so it belongs under 'excludes'", "covers")
        return self


class Freshness(Schema):
    max_age: Duration


class Retention(Schema):
    at_least: Period


class PayloadPolicy(Schema):
    """No notification may hold prompt text, should any get into telemetry under this label."""

    prompts: Annotated[str, one_of("policy", ("forbidden",))]
    label: LabelName = "prompt"


class Contract(Schema):
    format: Edition
    catalogue: Edition = 1
    title: str = ""
    desks: dict[Name, Desk]
    clauses: Annotated[tuple[Clause, ...], Field(min_length=1)]
    freshness: Freshness | None = None
    thresholds: dict[
        Annotated[str, one_of("threshold", DEFAULT_THRESHOLDS)],
        Annotated[float, Field(gt=0, allow_inf_nan=False)],
    ] = Field(default_factory=dict)
    fatal_xids: Annotated[tuple[Annotated[int, Field(ge=1)], ...], OneOrMany, Field(min_length=1)] = DEFAULT_FATAL_XIDS
    change_windows: Annotated[tuple[ChangeWindow, ...], OneOrMany] = ()
    payload: PayloadPolicy | None = None
    retention: Retention | None = None
    on_call: Annotated[tuple[Name, ...], OneOrMany] = ()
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
        """Each mention of a desk as the desk was declared."""
        desks = declared if isinstance(declared := data.get("desks"), dict) else {}

        def with_desks(terms: Any, *keys: str) -> Any:
            if not isinstance(terms, dict):
                return terms
            return {key: each_as_known(value, desks) if folded(key) in keys else value for key, value in terms.items()}

        tidy: dict[str, Any] = with_desks(data, "on_call")
        if isinstance(clauses := data.get("clauses"), list):
            tidy["clauses"] = [with_desks(clause, "desk", "handed_to") for clause in clauses]
        if "thresholds" in tidy:
            tidy["thresholds"] = respelt(tidy["thresholds"], DEFAULT_THRESHOLDS)
        return tidy

    def clause(self, id: str) -> Clause | None:
        return next((clause for clause in self.clauses if clause.id == id), None)

    def inclusions(self, fault: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.covers and fault in clause.faults]

    def mentioning(self, fault: str) -> list[Clause]:
        return [clause for clause in self.clauses if fault in clause.faults]

    def _fault_lists(self) -> Iterator[tuple[tuple[str, ...], tuple[str | int, ...]]]:
        for index, clause in enumerate(self.clauses):
            yield clause.covers, ("clauses", index, "covers")
            yield clause.excludes, ("clauses", index, "excludes")
        for index, window in enumerate(self.change_windows):
            yield window.mutes, ("change_windows", index, "mutes")

    @model_validator(mode="after")
    def _names_known_faults(self) -> Self:
        for patterns, keys in self._fault_lists():
            for index, pattern in enumerate(patterns):
                if not in_catalogue(pattern) and pattern not in self.own_faults:
                    hint = did_you_mean(pattern, [*DOMAINS, *self.own_faults]) or "; list your own under 'own_faults'"
                    raise Misfit(f"'{pattern}' matches no fault in the catalogue{hint}", *keys, index)
        return self

    @model_validator(mode="after")
    def _has_reachable_thresholds(self) -> Self:
        for name, value in self.thresholds.items():
            low, high = THRESHOLD_RANGES[name]
            if not low <= value <= high:
                cause = f"{name} must lie between {low:g} and {high:g}; the default is {DEFAULT_THRESHOLDS[name]:g}"
                raise Misfit(cause, "thresholds", name)
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        optional = {PAYLOAD: self.payload, RETENTION: self.retention, ON_CALL: self.on_call}
        taken = {FRESHNESS, *(name for name, promised in optional.items() if promised)}
        for index, desk in enumerate(self.on_call):
            if desk not in self.desks:
                raise Misfit(f"unknown desk '{desk}'{did_you_mean(desk, self.desks)}", "on_call", index)
        for index, clause in enumerate(self.clauses):
            if clause.id in taken:
                raise Misfit(f"the clause id '{clause.id}' is already taken", "clauses", index, "id")
            taken.add(clause.id)
            for key, desks in (("desk", clause.desks), ("handed_to", [clause.handed_to])):
                for desk in desks:
                    if desk and desk not in self.desks:
                        raise Misfit(f"unknown desk '{desk}'{did_you_mean(desk, self.desks)}", "clauses", index, key)
            if clause.excludes and (cause := self._contradiction(clause)):
                raise Misfit(cause, "clauses", index, "excludes")
        return self

    @model_validator(mode="after")
    def _has_statements_about_its_own_terms(self) -> Self:
        judged = [name for name in (FRESHNESS, PAYLOAD, RETENTION, ON_CALL) if getattr(self, name)]
        judged += [clause.id for clause in self.clauses]
        attestable = [*judged, *(name for name in (*WORDED_TERMS, "change_windows") if getattr(self, name))]
        for index, attestation in enumerate(self.attestations):
            if (about := attestation.about) not in attestable:
                cause = f"the contract has no clause or term '{about}'{did_you_mean(about, attestable)}"
                raise Misfit(cause, "attestations", index, "about")
        for index, waiver in enumerate(self.waivers):
            if waiver.clause not in judged:
                cause = f"the contract has no clause '{waiver.clause}'{did_you_mean(waiver.clause, judged)}"
                raise Misfit(cause, "waivers", index, "clause")
            faults = clause.faults if (clause := self.clause(waiver.clause)) else ()
            for number, pattern in enumerate(waiver.faults):
                if not set(expand([pattern])) & set(faults):
                    cause = f"clause {waiver.clause} names no fault '{pattern}'{did_you_mean(pattern, faults)}"
                    raise Misfit(cause, "waivers", index, "faults", number)
        return self

    def _contradiction(self, exclusion: Clause) -> str:
        for fault in exclusion.faults:
            for other in self.inclusions(fault):
                shared = [desk for desk in other.desks if desk in exclusion.desks]
                if shared and set(other.requires) & set(exclusion.forbids):
                    return (
                        f"clause {exclusion.id} keeps {fault} from the {shared[0]} desk, "
                        f"but clause {other.id} sends it there"
                    )
        return ""
