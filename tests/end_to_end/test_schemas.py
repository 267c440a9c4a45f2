"""The JSON Schemas take what pagedrill takes, and mark a slip."""

import json
import re

import jsonschema
import pytest
import yaml
from bench import ROOT

from pagedrill.model.config.contract import Contract
from pagedrill.model.config.site import Site


def errors(name, content):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    as_an_editor_sees_it = json.loads(json.dumps(content, default=str))
    return list(jsonschema.Draft7Validator(schema).iter_errors(as_an_editor_sees_it))


def reference(name):
    return yaml.safe_load((ROOT / f"fixtures/reference/{name}.yaml").read_text())


def test_every_shipped_file_and_every_example_in_the_docs_fits():
    checked = 0
    for name, model in (("contract", Contract), ("site", Site)):
        contents = [yaml.safe_load(file.read_text()) for file in (ROOT / "fixtures").rglob(f"{name}.yaml")]
        for page in (ROOT / "docs").rglob("*.md"):
            for example in map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)):
                if name == "site" and set(example) <= {"sources", "inject"}:
                    example = {"staging": example}
                if name == "site" and "staging" in example:
                    hook = {"a": {"kind": "webhook", "desk": "a", "token_env": "A"}}
                    example["staging"] = {"allow_nodes": "a", "sources": hook} | example["staging"]
                is_ours = set(example) <= set(model.model_fields) and not isinstance(example.get("receivers"), list)
                contents += [reference(name) | example] * is_ours
        for content in contents:
            assert errors(name, content) == []
        checked += len(contents)
    assert checked > 10


CLAUSE = {"id": 2.10, "covers": "gpu_xid", "desk": "model", "within": "5 min", "requires": "Page", "title": None}


@pytest.mark.parametrize(
    ("name", "keys", "fits"),
    [
        ("contract", {"clauses": [CLAUSE], "desks": {"model": None}}, True),
        ("contract", {"clauses": [CLAUSE | {"witihn": "5m"}]}, False),
        ("contract", {"clauses": [CLAUSE | {"within": 5}]}, False),
        ("contract", {"clauses": [CLAUSE | {"requires": ["pager"]}]}, False),
        ("contract", {"format": 2}, False),
        ("contract", {"catalogue": 99}, False),
        ("site", {"staging": {"allow_nodes": "a", "sources": {"a": "webhook"}}}, False),
        ("site", {"receivers": {"a": "none", "b": [{"desk": "a"}]}, "exporters": {"node": None}}, True),
        ("site", {"receivers": {"a": "model"}}, False),
        ("site", {"fleet": {"nodes": 5000}}, False),
        ("site", {"exporters": {"dcgm": {"jbo": "a"}}}, False),
    ],
)
def test_a_slip_is_marked_and_a_shorthand_is_not(name, keys, fits):
    assert (errors(name, reference(name) | keys) == []) == fits
