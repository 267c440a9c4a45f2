"""Which desk each receiver reaches, as the site file says."""

from collections.abc import Sequence

from pagedrill.inputs.documents import Document
from pagedrill.model.contract import Contract
from pagedrill.model.errors import InputError, Unreproducible, did_you_mean
from pagedrill.model.history import Audience
from pagedrill.model.site import Role, Site
from pagedrill.monitoring.receivers import PAGERS, Integration, key_digest
from pagedrill.monitoring.routing import Routing

_NO_DESK = "none"
_ANY_OTHER = "*"


class Desks:
    def __init__(self, site: Document[Site], contract: Contract, routing: Routing) -> None:
        self._roles = site.content.receivers
        self._receivers = routing.receivers
        for name, roles in self._roles.items():
            if name not in routing.receivers:
                hint = did_you_mean(name, routing.receivers)
                raise InputError(site.place("receivers", name), f"{routing.path.name} has no receiver '{name}'{hint}")
            for index, role in enumerate(roles):
                if misfit := self._misfit(name, role, contract):
                    raise InputError(site.place("receivers", name, index, misfit[0]), misfit[1])
        if unmapped := [name for name in routing.receivers if name not in self._roles]:
            others = f" (nor {', '.join(map(repr, map(str, unmapped[1:])))})" if unmapped[1:] else ""
            raise InputError(
                routing.receiver_place(unmapped[0]),
                f"the receiver '{unmapped[0]}' is not mapped to a desk{others}; under 'receivers' in {site.path.name}, "
                f'add "{unmapped[0]}": {{desk: {next(iter(contract.desks))}, as: page}}, or "{unmapped[0]}": none',
            )

    def _misfit(self, receiver: str, role: Role, contract: Contract) -> tuple[str, str] | None:
        kinds = {entry.kind for entry in self._receivers[receiver]}
        if role.desk != _NO_DESK and role.desk not in contract.desks:
            return "desk", f"the contract has no desk '{role.desk}'{did_you_mean(role.desk, contract.desks)}"
        if role.via and role.via not in kinds:
            return "via", f"the receiver '{receiver}' has no {role.via} entry{did_you_mean(role.via, kinds)}"
        for entry in self._receivers[receiver]:
            if entry.picks_destination and not role.destination and self._applies(role, entry):
                return "desk", (
                    f"the receiver '{receiver}' picks its destination by template ({entry.place}), so map each one: "
                    f'[{{destination: ..., desk: {role.desk}}}, {{destination: "*", desk: none}}]'
                )
        return None

    def _applies(self, role: Role, entry: Integration) -> bool:
        """Without `via`, a receiver's pager entries are its page, and a chat message beside them is not."""
        if role.via:
            return role.via == entry.kind
        pagers = [other.kind in PAGERS for other in self._receivers[entry.receiver]]
        if all(pagers) or not any(pagers):
            return True
        if role.channel == "page":
            return entry.kind in PAGERS
        also_pages = any(other.channel == "page" for other in self._roles[entry.receiver])
        return entry.kind not in PAGERS or not also_pages

    def intended(self, receiver: str, entry: Integration | None = None) -> tuple[Audience, ...]:
        """Everyone whom a receiver, or one of its entries, may reach."""
        return _audiences([role for role in self._roles[receiver] if not entry or self._applies(role, entry)])

    def reached(self, entry: Integration, destinations: Sequence[str]) -> tuple[Audience, ...]:
        roles = [role for role in self._roles[entry.receiver] if self._applies(role, entry)]
        reached = [role for role in roles if not role.destination]
        for destination in destinations or [""]:
            named = [
                role
                for role in roles
                if role.destination and destination in (role.destination, key_digest(role.destination))
            ] or [role for role in roles if role.destination == _ANY_OTHER]
            if roles and not (named or reached):
                raise Unreproducible(
                    f"The receiver '{entry.receiver}' delivered to '{destination}', which the site maps to no desk."
                )
            reached += named
        return _audiences(reached)


def _audiences(roles: list[Role]) -> tuple[Audience, ...]:
    return tuple(
        dict.fromkeys(Audience(role.desk, role.channel, role.timeout) for role in roles if role.desk != _NO_DESK)
    )
