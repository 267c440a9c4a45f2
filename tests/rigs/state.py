"""A fixture to import into each test file that writes a journal."""

import pytest

from pagedrill.injection import journal


@pytest.fixture(autouse=True)
def own_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGEDRILL_STATE", str(tmp_path / "state"))
    monkeypatch.setattr(journal, "RETRY_PAUSES", (0, 0))
