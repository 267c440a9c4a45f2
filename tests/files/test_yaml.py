"""YAML keeps its text and its lines on the way to the Go programs."""

import random

import pytest
import yaml

from pagedrill.files.yaml_reader import load_map
from pagedrill.files.yaml_tree import line_of
from pagedrill.files.yaml_writer import dump_yaml, origin_of
from pagedrill.model.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "file.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_map(tmp_path / "file.yml")

    return load


def test_scalars_stay_as_written(load):
    assert load("a: 2.10\nb: 17:00\nc: yes\nd: ~\ne: 'null'") == {
        "a": "2.10",
        "b": "17:00",
        "c": "yes",
        "d": None,
        "e": "null",
    }


def test_a_merge_gives_way_to_own_keys(load):
    assert load("base: &b {x: 1, y: 2}\nown: {y: 3, <<: *b}")["own"] == {"x": "1", "y": "3"}


def test_a_written_value_is_traced_to_its_original_line(load):
    tree = load("# note\na:\n  - b: |\n      two\n      lines\n\n    c: [1,\n        2]\n")
    again = load(dump_yaml(tree))

    assert again == tree
    assert [origin_of(tree, line_of(again, "a", 0, *path)).line for path in (["b"], ["c"], ["c", 1])] == [3, 7, 8]


def test_any_text_survives_being_written():
    dice = random.Random(1)
    alphabet = "a1 \t\n\r\"'\\{}[]:,#&*!|>%@`-?\x00\x1b\x7f\x85\u2028\ufeffé🔥"
    texts = ["".join(dice.choices(alphabet, k=dice.randrange(12))) for _ in range(500)]

    assert yaml.safe_load(dump_yaml({"texts": texts})) == {"texts": texts}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "1: the file is empty"),
        ("- a", "1: expected keys and values"),
        ("a: 1\n---\nb: 2", "3: a second YAML document"),
        (b"a: 1\nb: caf\xe9", "2: this is not UTF-8"),
        ("a: 1\nb: \x00", "2: not valid YAML"),
        ("a:\n\tb: 1", "line 2 is indented with a tab"),
        ("a:\u00a01\nb: 2", "line 1 has a no-break space"),
        ("a: *gone", "1: not valid YAML"),
        ("a: " + "[" * 200, "1: nested more than"),
        ("a: &a [*a]", "no anchor of that name ends before this alias"),
        (BOMB, "too large once aliases are expanded"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_cannot_be_read_is_refused(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)
