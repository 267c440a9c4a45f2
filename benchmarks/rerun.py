"""A cold run of the whole catalogue, against a rerun after each of some edits to one rule."""

import shutil
import sys
import tempfile
from pathlib import Path

from measure import REFERENCE, drill, hardware, judged

# Most faults change a GPU's temperature, so no rule is evaluated in more trials than that one.
EDITS = {
    "a threshold": ("gpu.yml", "DCGM_FI_DEV_GPU_TEMP > 85", "DCGM_FI_DEV_GPU_TEMP >= 85.5"),
    "the text of a page": (
        "gpu.yml",
        "Drain the node, save nvidia-bug-report.sh",
        "Save nvidia-bug-report.sh, drain it",
    ),
    "a line that moves all others": ("fabric.yml", "groups:\n", "# The fabric.\ngroups:\n"),
}


def main() -> int:
    print(hardware())
    with tempfile.TemporaryDirectory() as folder:
        site, cache = shutil.copytree(REFERENCE, Path(folder, "site")) / "site.yaml", Path(folder, "cache")
        cold = drill(site, "features", cache=cache)
        print(f"cold: {cold.wall:.0f} s, {cold.cpu:.0f} CPU s", flush=True)
        met = []
        for what, (name, old, new) in EDITS.items():
            file = site.parent / "rules" / name
            if old not in (text := file.read_text()):
                sys.exit(f"{name} no longer holds {old!r}")
            file.write_text(text.replace(old, new, 1))
            warm = drill(site, "features", cache=cache)
            figure = (
                f"{warm.wall:.0f} s ({warm.wall / cold.wall:.0%}), {warm.cpu:.0f} CPU s ({warm.cpu / cold.cpu:.0%})"
            )
            is_met = warm.wall <= cold.wall / 5 and warm.summary["verdict"] == "accepted"
            met.append(
                judged(f"a fifth of a cold run after editing {what}", f"{figure}, {warm.summary['reuse']}", is_met)
            )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
