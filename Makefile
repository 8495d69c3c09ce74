PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test kernel-test lint wheel-test fuzz bench prometheus

demo: .venv/.base
	$(BIN)/streamgauge compare

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal

kernel-test: .venv/.dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest -q -n auto -m kernel tests
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -q -n auto -m kernel tests

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test:
	PYTHON=$(PYTHON) bash .ci/try-install wheel

fuzz: .venv/.dev
	$(BIN)/python -m tests.storage.mutation --count 80 learners_text classifiers keyed_monitors performance

# Debian's server, for tests/service/metrics. Those tests skip without it.
prometheus:
	command -v promtool || (apt-get update -qq && apt-get install -y -qq --no-install-recommends prometheus)

bench: .venv/.bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	$(BIN)/python -m compileall -q src
	touch $@
