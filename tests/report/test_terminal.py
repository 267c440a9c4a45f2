"""The summary in a terminal: users' text stays text, and what programs search for stays on one line."""

from dataclasses import replace

import pytest
from bench import ROOT
from rich.cells import cell_len

from pagedrill.report.storage.record import read_record
from pagedrill.report.terminal import summary_lines, table_row, verdict_line


@pytest.mark.parametrize("variable", ["NO_COLOR=1", "FORCE_COLOR=1", "TERM=dumb", "COLUMNS=5"])
def test_markup_and_control_characters_are_not_interpreted(monkeypatch, variable):
    monkeypatch.setenv(*variable.split("="))
    text = "[red]x[/red] [/nothing] :smile: https://a.example 12"

    assert list(table_row("[b] ", [f"{text}\x1b[2J", "", "next"], 80)) == [f"[b] {text} [2J", "    next"]


def test_wide_characters_are_measured_and_a_long_path_is_not_cut():
    path = "/srv/" + "very-long/" * 12 + "rules.yml:7"

    assert max(map(cell_len, table_row("FAIL  ", ["監視 " * 40], 40))) <= 40
    assert path in " ".join(table_row("FAIL  ", [f"See {path} for it."], 40)).split()


def test_a_narrow_terminal_loses_no_word_and_the_verdict_stays_on_one_line():
    run = replace(read_record(ROOT / "tests/stored/rejected-1").run, subject="a vendor with a long name " * 3)
    narrow, wide = ([text for text, _ in summary_lines(run, width)] for width in (20, 500))

    assert len(narrow) > len(wide) and " ".join(narrow).split() == " ".join(wide).split()
    assert narrow[-1] == verdict_line(run)
