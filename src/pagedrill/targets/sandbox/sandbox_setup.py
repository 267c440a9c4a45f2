"""The setup of a target that runs the vendor's files on this machine."""

from pagedrill.binaries.programs import Toolset
from pagedrill.targets.protocol import Setup
from pagedrill.targets.sandbox.loaded_site import LoadedSite
from pagedrill.vendor.credentials import secrets_in


def setup_of(loaded: LoadedSite, tools: Toolset) -> Setup:
    trees = [loaded.routing and loaded.routing[0].tree, *(file.tree for file in loaded.rule_files)]
    return Setup(
        fleet=loaded.fleet,
        jobs=loaded.jobs,
        nodes=len(loaded.fleet.parts("node")),
        secrets=[*loaded.prometheus.secrets, *secrets_in(trees)],
        doubts=loaded.doubts,
        struck_node=loaded.struck_node,
        versions=tools.versions(),
        with_caveats=loaded.caveats.softened,
    )
