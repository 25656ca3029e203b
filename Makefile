# Both targets make their own environment in .venv; they need only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OUT := build/demo
DATA := examples/credit_data.csv

.PHONY: demo test test-bounds lint benchmarks

demo: $(VENV)/.core
	mkdir -p $(OUT)
	$(BIN)/rulebook fit $(DATA) --target Status -o $(OUT)/fitted.rules
	$(BIN)/rulebook move-cut $(OUT)/fitted.rules Income 99 104 -o $(OUT)/credit.rules
	$(BIN)/rulebook predict $(OUT)/credit.rules $(DATA) -o $(OUT)/scored.csv
	$(BIN)/rulebook export $(OUT)/credit.rules --to sql --dialect sqlite --table loans -o $(OUT)/credit.sql
	$(BIN)/rulebook export $(OUT)/credit.rules --to python -o $(OUT)/credit.py
	$(BIN)/rulebook verify $(OUT)/credit.rules --data $(DATA)
	$(BIN)/rulebook report $(OUT)/credit.rules --train $(DATA) -o $(OUT)/credit.md
	@echo "The rules, scores, SQL, Python and report are in $(OUT)/."

test: $(VENV)/.dev
	$(BIN)/pytest --quiet --numprocesses auto --dist loadgroup

# The kernels' tests again, with every array index checked. That code gets a cache of its own.
test-bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/bounds $(BIN)/pytest --quiet --numprocesses auto \
		tests/trees tests/ensembles tests/scoring tests/distillation tests/evaluation tests/scorecards \
		tests/mining \
		tests/importers/test_reachable.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.dev
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
