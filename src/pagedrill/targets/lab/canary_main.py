"""The lab's canary, as a program. It emulates the site's whole fleet, and prints its ports when it is ready."""

import json
import os
import sys
from pathlib import Path

from pagedrill.binaries.machine import shortage_behind
from pagedrill.canary.server import Addresses, Canary
from pagedrill.files.documents import load_document
from pagedrill.model.config.site import Site
from pagedrill.model.errors import DrillError
from pagedrill.simulation.jobs import contracted_jobs, vendors_prometheus

if __name__ == "__main__":
    site_file, token_variable, polls = sys.argv[1:]
    document = load_document(Site, Path(site_file))
    config = vendors_prometheus(document)
    _, jobs = contracted_jobs(document, config)
    try:
        canary = Canary(jobs, Addresses(), os.environ[token_variable], steady_polls=polls == "steady")
    except (DrillError, OSError) as error:
        if not (number := shortage_behind(error)):
            raise
        print(json.dumps({"errno": number}), flush=True)
        sys.exit(1)
    ready = {"control": canary.control.port, "discovery": canary.discovery.port, "origin": canary.shown.origin}
    print(json.dumps(ready), flush=True)
    canary.serve_forever()
