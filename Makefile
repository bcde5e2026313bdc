PYTHON ?= python3
BIN := .venv/bin
export DAGSTER_DISABLE_TELEMETRY := 1
# uv takes seconds where pip takes minutes, but only pip knows of a mirror that is set in pip.conf.
install = $(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -c constraints.txt -e '$(1)' || $(BIN)/pip install -q -c constraints.txt -e '$(1)'

.PHONY: run ui test lint test-journeys test-browser test-daemon test-faults test-install test-celery test-llama test-tools

run: .venv/installed
	$(BIN)/eval-assets run

ui: .venv/installed
	$(BIN)/eval-assets ui

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal

test-journeys: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m journeys

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-daemon test-faults test-install: .venv/installed-dev
	$(BIN)/pytest -q -m $(@:test-%=%)

test-browser test-celery test-llama test-tools: .venv/installed-dev
	scripts/$@.sh

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(call install,.)
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(call install,.[dev])
	touch $@
