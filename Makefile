PYTHON ?= python3
BIN := .venv/bin
# More than there are cores, as the live tests mostly wait.
WORKERS := -n 7 --dist loadgroup

.PHONY: accept test test-all bench repeatability agreement page-times generate lint setup

# A rejected run needs its reports as much as an accepted one.
accept: setup
	$(BIN)/pytest features/ -n 4; status=$$?; \
	if [ $$status -le 1 ]; then $(BIN)/pagedrill report || status=1; fi; exit $$status

test: setup
	$(BIN)/pytest tests/ $(WORKERS) -m "not slow" -o faulthandler_timeout=600 --durations=10

test-all: setup
	$(BIN)/pytest tests/ $(WORKERS)

# A missed target does not keep the others from being measured.
bench: setup
	status=0; for name in catalogue rerun victoriametrics rule_stage scale backtest replay mend_speed; do $(BIN)/python benchmarks/$$name.py || status=1; done; exit $$status

repeatability: setup
	$(BIN)/python benchmarks/catalogue.py --runs 20

agreement: setup
	$(BIN)/python benchmarks/agreement.py

page-times: setup
	$(BIN)/python benchmarks/page_times.py

generate: .venv/installed
	$(BIN)/python scripts/generate.py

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
	$(BIN)/python -m compileall -q src  # as pip does for any other install, or each start may compile it anew
	touch $@
