"""Histories built by hand. With no arguments, one fault raises one alert, which pages the NOC after a minute."""

from dataclasses import replace

from pagedrill.model.run.history import (
    Alert,
    Audience,
    BlindRule,
    Delivery,
    Feed,
    History,
    Injection,
    Loss,
    Proof,
    Reader,
    Signal,
)

PAGER, TICKETS, CHAT = Audience("noc", "page"), Audience("noc", "ticket"), Audience("noc", "chat")
OTHER_PAGER = Audience("model", "page")
RULE, ROUTE = "gpu.yml:4", "alertmanager.yml:9"
SIGNAL = Signal("xid", {"node": "gpu-node-002", "gpu": "3"}, "changed", 0, "dcgm")
CONTROL = Proof("noc", ("page",), "gpu_xid")


def fault(**fields):
    return replace(Injection("gpu_xid", "an XID", None, None, 0, "simulated fleet", [SIGNAL]), **fields)


def reader(name="Xid", source=RULE, **fields):
    return replace(Reader(name, source, "xid", hold=60), **fields)


def blind(cause, name="Blind", **fields):
    return replace(BlindRule(cause, name, "other.yml:7", f"{name} cannot see it", "Ask for it."), **fields)


def alert(name="Xid", source=RULE, **fields):
    return replace(Alert(name, source, {"alertname": name}, {}, fired_at=30, causes=[0]), **fields)


def delivery(at=60, to=PAGER, **fields):
    return replace(Delivery(at, "pager", "webhook", ROUTE, [0], "", [to] if to else []), **fields)


def loss(setback, to=PAGER, **fields):
    return replace(Loss(setback, "pager", ROUTE, "Other", [to]), **fields)


def history(**fields):
    usual = History("rehearsal", [fault()], 900, True, [alert()], [delivery()], [Feed("dcgm", 30, "scraped")])
    return replace(usual, **fields)


def silence(**of_the_fault):
    """Nothing fired, and a control got through."""
    return history(injections=[fault(**of_the_fault)], alerts=[], deliveries=[], proofs=[CONTROL])


def lost(setback, **fields):
    return history(alerts=[alert(losses=[loss(setback, **fields)])], deliveries=[], proofs=[CONTROL])
