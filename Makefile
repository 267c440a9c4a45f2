PYTHON ?= python3
BIN := .venv/bin

.PHONY: accept test lint setup

accept: setup
	$(BIN)/pytest features/ -n 4

test: setup
	$(BIN)/pytest tests/ -n 6 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed
	$(BIN)/pagedrill setup

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
