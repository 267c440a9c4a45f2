"""Format 1 fixes the keys of a stored history and of a check. A key may be added here, but never changed."""

import json
import shutil

from bench import ROOT
from pydantic import TypeAdapter

from pagedrill.files.digests import digest
from pagedrill.model.run.causes import Cause
from pagedrill.model.run.history import History
from pagedrill.model.run.results import Check, Code, Finding
from pagedrill.report.storage.record import read_record, stored_history

RELEASED = ROOT / "tests/stored/rejected-1"
KEYS = {
    "History": """
        target injections observed_until routed alerts deliveries feeds slack assumptions resolutions hour leaks
        prompt_planted_in blind_spots rules_unknown unmeasured why_not_started proofs trial
    """,
    "Alert": """
        name source labels annotations fired_at resolved_at causes heartbeat limitation labels_are_faithful
        text_is_faithful losses symptom_of outlives_prometheus doubt rule_number relabelled confinements
        occasion may_not_stop missing_labels
    """,
    "Audience": "desk channel timeout low_urgency",
    "BlindRule": "cause name source text remedy relevance place is_dead",
    "BlindSpot": "cause remedy audiences is_outage",
    "Component": "kind node name facts under_load",
    "Confinement": "namespace route receiver audiences",
    "Delivery": """
        at receiver integration route alerts text audiences destination stand_in text_is_faithful repeats_every
        margin response all_clear_in_doubt measured flushed_every may_split group_interval
    """,
    "Feed": "exporter max_age basis assumed shortfall doubt measured",
    "Hour": "name lasts in_change_window excused weight onset is_aside spans",
    "Injection": """
        fault summary subject node onset method signals readers unseen within_threshold lasting repaired_at
        repeats unconfirmed is_control trace unwatched blind_rules
    """,
    "Leak": "receiver place alerts stand_in",
    "Loss": "setback receiver route detail audiences may_arrive_at may_not_wait",
    "PlaceClass": "kind nodes names",
    "Proof": "desk channels fault",
    "Reader": """
        name source metric hold pending_at true_for undecided fires_when_healthy error unsimulated limitation
        deprived takes_a_change already_firing still_pending relevance error_in full_at
    """,
    "MissingLabels": "labels route receiver audiences",
    "Relabelling": "label was place",
    "Resolution": "at receiver alerts audiences by_hand",
    "Response": "acknowledged_at escalated_at has_bridge",
    "Signal": "metric labels how at exporter",
    "Span": "first last first_name last_name",
    "Trace": "metric labels points otherwise",
    "Trial": "place scope setting phase lags untried",
    "Unwatched": "pending route pagers",
    "Finding": "code message remedy time_to_page margin cause rules place receiver hour lacks",
    "BlamedRule": "name source",
    "Check": "clause fault term finding duty share coverage timing trial",
    "Obligation": "kind desk channel period",
    "Coverage": "classes uncovered",
    "Timing": "earliest latest on_time_share",
}
CAUSES = """
    not_collected series_merged telemetry_too_old retention_too_short prometheus_not_started no_reader
    rule_not_loaded alias_not_followed selector_misses expression_false series_born_at_fault evaluation_fails
    duplicate_labels ambiguous_join invalid_label_name for_not_reached labels_change already_firing
    fires_when_healthy fires_within_threshold slow_rule still_firing resolved_too_early alert_flaps no_heartbeat
    no_alertmanager alert_dropped alerts_merged operator_namespace routed_elsewhere unwanted_route reaches_nobody
    receiver_not_loaded silenced inhibited muted not_inhibited resolved_before_sent taken_for_a_repeat slow_route
    sending_failed nothing_arrived low_urgency heartbeat_too_seldom slow_watcher resolution_not_sent name_missing
    action_missing template_fails prompt_sent no_response nobody_on_call not_simulated not_stated not_observed
    injection_unconfirmed watch_too_short no_control timing_in_doubt quiet_by_luck other_incident seen_by_luck
    crowded_out
"""


def keys_of(adapter):
    schema = adapter.json_schema(by_alias=True)
    records = [schema, *schema["$defs"].values()]
    return sorted(" ".join(sorted(record["properties"])) for record in records if "properties" in record)


def holds(ours, theirs):
    if isinstance(theirs, dict):
        return all(key in ours and holds(ours[key], value) for key, value in theirs.items())
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(holds, ours, theirs))
    return ours == theirs


def test_every_stored_key_is_pinned():
    pinned = [" ".join(sorted(keys.split())) for keys in KEYS.values()]

    assert sorted({*keys_of(TypeAdapter(History)), *keys_of(TypeAdapter(Check))}) == sorted(pinned)


def test_no_cause_is_renamed():
    assert set(CAUSES.split()) <= set(Cause)


def test_a_history_of_the_release_is_written_again_with_all_that_it_had(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "run")
    [file] = folder.glob("histories/*.json")
    before, theirs = digest(file.read_bytes()), json.loads(file.read_text())
    sentences = ("unseen", "near_miss", "starved", "unloaded", "unloaded_remedy", "unsimulated", "unsimulated_remedy")
    theirs["injections"][0] |= {key: f"the {key}" for key in sentences}
    file.write_text(json.dumps(theirs))
    record = folder / "run.json"
    record.write_text(record.read_text().replace(before, digest(file.read_bytes())))
    [scenario] = read_record(folder).run.scenarios

    # Nothing reads the last two, which served only a judgement that the record already holds.
    del theirs["format"], theirs["scenario"], theirs["unmodelled_readers"], theirs["exporters_assumed"]
    assert holds(json.loads(json.dumps(stored_history(scenario.history))), theirs)
    assert (scenario.finding.cause, scenario.finding.rules) == (None, ())


def test_a_finding_is_still_made_from_the_five_released_arguments():
    finding = Finding(Code.LATE, "Late.", "Ask.", 330, -30)

    assert (finding.verdict, finding.time_to_page, finding.margin, finding.cause) == ("fail", 330, -30, None)
