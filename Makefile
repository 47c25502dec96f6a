PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

# Each stamp records that one set of extras is installed for the current pyproject.toml.
.venv/%.stamp: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter core,$*),,[$*])"
	touch $@

demo: .venv/core.stamp
	$(BIN)/python examples/demo.py

test: .venv/test.stamp
	$(BIN)/python -m pytest -q -n auto

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench.stamp
	$(BIN)/python -m benchmarks $(ONLY)
