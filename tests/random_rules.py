"""Seeded rules and faults for the small site. The healthy past keeps each rule steady, as a rehearsal assumes."""

from pagedrill.model.faults.fault import RESET, Change, Event

TEMP, POWER, REPLAYS = "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_PCIE_REPLAY_COUNTER"
XID, BER = "DCGM_FI_DEV_XID_ERRORS", "Effective_BER"
CLOCK = "DCGM_FI_DEV_SM_CLOCK"  # unlike the temperature it stands still, so results repeat
METRICS = {CLOCK, TEMP, POWER, REPLAYS, XID, BER, "up"}

EXPRESSIONS = [
    "{temp} > 80",
    "{temp} > 0",
    "{temp} != {temp}",
    '{temp}{{gpu=~"[0-3]", node!="gpu-node-001"}} > 80',
    '{{__name__=~"DCGM_FI_DEV_GPU_TE.*", gpu!~"1|5"}} > 80',
    "max by (node) ({temp}) > 80",
    "count({temp} > 80) > 1",
    "avg_over_time({temp}[{span}]) > 75",
    "count_over_time({temp}[1m]) < 4",
    "{temp} - {temp} offset {span} > 12",
    "max_over_time(deriv({temp}[1m])[{span}:30s]) > 0.2",
    "last_over_time({temp}[{span}]) unless {temp}",
    "{temp} > on (node) group_left () 1.15 * avg by (node) ({temp})",
    "rate({replays}[{span}]) > 0.5",
    "increase({replays}[{span}]) > 20 and on (node, gpu) {temp} > 0",
    "resets({replays}[{span}]) > 0",
    "{xid} > 0",
    "changes({xid}[{span}]) > 0 or {xid} == 79",
    'absent({temp}{{node="gpu-node-002"}})',
    'absent_over_time({temp}{{node="gpu-node-001"}}[1m])',
    "up == 0",
    "avg_over_time({clock}[{span}]) < 1900",
    "{clock} offset {span} < 1500",
    "changes({clock}[{span}]) > 0",
    "count_over_time(up[{span}]) * avg_over_time(up[{span}]) < 4",
    "absent({ber})",
    "time() - timestamp({ber}) > 70",
    "{ber} > 1e-12",
    "scalar(max({temp})) > bool 80",
    "{temp} @ end() > 80",
    "increase({replays}[{span}] @ start()) > 20",
    "topk(1, {power}) > 700",
]
LABELS = [{}, {"severity": "page"}, {"at": "{{ $labels.node }}"}, {"high": "{{ if gt $value 90.0 }}yes{{ end }}"}]
TEXT = '{{ $labels.node }} in {{ $externalLabels.cluster }}: {{ printf "%.4g" $value }}'


def expression(rng, temp=TEMP):
    names = {"temp": temp, "power": POWER, "replays": REPLAYS, "xid": XID, "ber": BER, "clock": CLOCK}
    return rng.choice(EXPRESSIONS).format(span=rng.choice(["1m", "90s", "2m", "5m"]), **names)


def alert(rng, name, expr):
    rule = {"alert": name, "expr": expr, "labels": rng.choice(LABELS), "annotations": {"text": TEXT}}
    if rng.random() < 0.6:
        rule["for"] = rng.choice(["10s", "30s", "1m", "100s"])
    if rng.random() < 0.3:
        rule["keep_firing_for"] = rng.choice(["20s", "1m", "2m"])
    return rule


def groups(rng, group_keys):
    """Within a group the order is random, so that some rules read what a later one wrote an evaluation before."""
    feeders = [{"record": "gpu:temp", "expr": f"max by (node, gpu) ({TEMP})", "labels": {"via": "record"}}]
    latch = {"record": "gpu:latched", "expr": f"(gpu:temp > 90 or gpu:latched) and gpu:temp > {rng.choice([0, 75])}"}
    plain = [alert(rng, f"A{number}", expression(rng, rng.choice([TEMP, TEMP, "gpu:temp"]))) for number in range(12)]
    plain.append({"alert": "Beat", "expr": f"count_over_time({BER}[45s]) != 1"})  # true at every second step of 15s
    state = rng.choice(["", ', alertstate="firing"', ', alertstate="pending"'])
    mixed = [
        {"record": "node:hot", "expr": f"count by (node) ({TEMP} > 80)"},
        alert(rng, "Hot", "node:hot > 0"),
        alert(rng, "Cause", f"{TEMP} > 80"),
        {**alert(rng, "Echo", f'count by (node, at) (ALERTS{{alertname=~"Cause|A[0-3]"{state}}})'), "labels": {}},
        alert(rng, "Second", 'count(ALERTS{alertname="Echo"})'),
    ]
    if rng.random() < 0.5:
        feeders.append(latch)
        plain.append(alert(rng, "Latched", "gpu:latched"))
    rng.shuffle(mixed)
    offsets = [{"query_offset": "1m"} if rng.random() < 0.5 and "query_offset" in group_keys else {} for _ in range(3)]
    labels = {"labels": {"severity": "note", "team": "x"}} if "labels" in group_keys and rng.random() < 0.5 else {}
    return [
        {"name": "feeders", "rules": feeders, **offsets[0]},
        {"name": "plain", "rules": plain, "limit": 100, **offsets[1], **labels},
        {"name": "mixed", "rules": mixed, **offsets[2]},
    ]


def effects(rng, fleet, jobs, until):
    def spell():
        at = rng.randrange(1, until - 120)
        return {"at": at, "until": at + rng.choice([10, 40, 100, 250, until])}

    gpus, ports = fleet.parts("gpu"), fleet.parts("port")
    exporters = [instance for job in jobs for instance in job.instances if instance.name in ("dcgm", "ufm")]
    hot = rng.sample(gpus, 3)
    return [
        *(Change(rng.choice(hot), "temperature", rng.choice([82, 88, 95, float("nan")]), **spell()) for _ in range(9)),
        *(Change(rng.choice(gpus), "power", rng.uniform(710, 800), **spell()) for _ in range(2)),
        *(Change(rng.choice(hot), "pcie_replays", rng.uniform(0.3, 3), **spell()) for _ in range(2)),
        *(Event(rng.choice(hot), "xid", rng.choice([13, 79]), spell()["at"]) for _ in range(2)),
        *(Change(rng.choice(hot), "sm_clock", rng.uniform(5e8, 1.4e9), **spell()) for _ in range(2)),
        Event(rng.choice(hot), RESET, 1, spell()["at"]),
        Change(rng.choice(gpus), rng.choice(["readable", "updating"]), 0, **spell()),
        Change(rng.choice(ports), "effective_ber", 1e-9, **spell()),
        *(Change(rng.choice(exporters), rng.choice(["running", "discovered", "updating"]), 0, **spell()) for _ in "ab"),
    ]
