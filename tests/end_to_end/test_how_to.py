"""The pieces of a how-to page work when they are put together."""

import re

from bench import ROOT, XID


def test_the_pieces_of_the_contract_make_one_that_can_be_drilled(bench):
    page = (ROOT / "docs/how-to/write-the-contract.md").read_text()
    bench.write("contract.yaml", "".join(re.findall(r"(?s)```yaml\n(.*?)```", page)))

    scenario = bench.run("features/", "-m", "gpu_xid and tabletop").scenario(XID)

    assert (scenario["verdict"], scenario["clauses"][0]) == ("pass", "2.1")
