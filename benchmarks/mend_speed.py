"""Take rules out of the reference until some 40 scenarios fail, and set the cost of mending it against a cold run."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import yaml
from measure import REFERENCE, ROOT, command_cost, drill, hardware, judged

FILES_WITHOUT_ALERTS = ("gpu.yml", "fabric.yml", "storage.yml")
MOST_COLD_RUNS = 5


def stripped(folder: Path) -> Path:
    shutil.copytree(REFERENCE, folder)
    for file in (folder / "rules" / name for name in FILES_WITHOUT_ALERTS):
        content = yaml.safe_load(file.read_text())
        for group in content["groups"]:
            group["rules"] = [rule for rule in group["rules"] if "record" in rule]
        file.write_text(yaml.safe_dump(content, sort_keys=False))
    return folder / "site.yaml"


def main() -> int:
    print(hardware(), flush=True)
    with tempfile.TemporaryDirectory() as name:
        site, out = stripped(Path(name, "site")), Path(name, "repair")
        cold = drill(site, "features", "--drill-no-cache")
        os.environ["PAGEDRILL_RESULT_CACHE"] = str(Path(name, "cache"))  # an empty one
        wall, cpu, megabytes = command_cost("mend", "--site", site, "--features", ROOT / "features", "--out", out)
        repair = json.loads((out / "mend.json").read_text())
    print(f"A cold run: {cold.wall:.0f} s, {cold.cpu:.0f} CPU seconds, {cold.megabytes:.0f} MB")
    print(f"Mending: {wall:.0f} s, {cpu:.0f} CPU seconds, {megabytes:.0f} MB")
    figure = f"{cpu / cold.cpu:.1f} cold runs, for {repair['failed']} failures of which {repair['mended']} were mended"
    return int(not judged(f"at most {MOST_COLD_RUNS} cold runs", figure, cpu <= MOST_COLD_RUNS * cold.cpu))


if __name__ == "__main__":
    sys.exit(main())
