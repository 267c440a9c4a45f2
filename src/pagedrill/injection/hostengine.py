"""One GPU in the cache of a stand-alone nv-hostengine, through dcgmi."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from pagedrill.files.text import data_beside
from pagedrill.injection.transport import Transport
from pagedrill.model.config.versions import Version
from pagedrill.model.errors import Unavailable, Unreproducible

XID = 230
CLOCK_EVENTS = 112
# A sample that is stamped this far ahead hides the real readings until then.
HOLD = 60
_WRITTEN = "Successfully injected"


@dataclass(frozen=True)
class Field:
    """A field that DCGM polls. `scale` converts from the quantity's base unit.

    `since` is the first version of dcgm-exporter whose engine knows it.
    """

    id: int
    scale: float = 1
    counts: bool = False
    whole: bool = True
    since: Version = (0,)


FIELDS = TypeAdapter(dict[str, list[Field]]).validate_python(data_beside(__file__))


@dataclass(frozen=True)
class HostEngine:
    """Reads and injects the fields of one GPU. `program` is dcgmi, and `tag` lets an undo stop a write under way."""

    transport: Transport
    program: str
    port: int
    gpu: int
    tag: str

    def uuid(self) -> str:
        """That of the GPU which DCGM knows by this number, if any."""
        listed = self.transport.run("dcgmi", self._command("discovery", "--list"), read=True)
        if listed.status:
            raise Unavailable(
                f"dcgmi reached no engine on {self.transport.node} (exit status {listed.status}); dcgmi must be "
                "installed, and the exporter must read from a stand-alone nv-hostengine."
            )
        found = re.search(rf"(?m)^\| {self.gpu} +\| Name:.*\n(?:\| +\|.*\n)*?\| +\| Device UUID: (\S+)", listed.output)
        return found[1] if found else ""

    def read(self, fields: Sequence[int]) -> dict[int, float | None]:
        """None for a blank field. The first sample of a field that nobody watched can be blank too."""
        watch = self._command("dmon", "-i", str(self.gpu), "-e", ",".join(map(str, fields)), "-c", "2", "-d", "500")
        rows = re.findall(rf"(?m)^\s*GPU {self.gpu}\s+(.*)$", self.transport.require("dcgmi dmon", watch, read=True))
        with suppress(ValueError, IndexError):
            return dict(zip(fields, map(_number, rows[-1].split()), strict=True))
        raise Unreproducible(f"dcgmi dmon on {self.transport.node} printed no readings that pagedrill can parse.")

    def write(
        self,
        values: Mapping[int, float],
        xids: Sequence[int] = (),
        after_a_second: bool = False,
        also_now: Collection[int] = (),
    ) -> None:
        """In one trip. Stamps have whole seconds and the latest wins, so a value that replaces another waits.

        What counts a field's samples reads them only up to the present, so those in `also_now` get one there too.
        """
        present = [self._injection(field, value, 1) for field, value in values.items() if field in also_now]
        steps = present + [self._injection(field, value, HOLD) for field, value in values.items()]
        if xids:
            steps.append(" && sleep 1 && ".join(self._injection(XID, code, 1) for code in xids))
        script = " && ".join(["sleep 1", *steps] if after_a_second else steps)
        output = self.transport.require("dcgmi test --inject", ["sh", "-c", script], read=True, tag=self.tag)
        if output.count(_WRITTEN) != len(present) + len(values) + len(xids):
            raise Unreproducible(f"dcgmi on {self.transport.node} did not confirm an injection.")

    def _injection(self, field: int, value: float, offset: int) -> str:
        # Without --gpuid it would take GPU 1.
        sample = ("--gpuid", str(self.gpu), "-f", str(field), "-v", str(value), "--offset", str(offset))
        return shlex.join(self._command("test", "--inject", *sample))

    def _command(self, subsystem: str, *arguments: str) -> list[str]:
        return [self.program, subsystem, "--host", f"127.0.0.1:{self.port}", *arguments]


def _number(text: str) -> float | None:
    if text == "N/A":
        return None
    return int(text, 16) if text.startswith("0x") else float(text)
