PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo app test lint lint-js bench

demo: .venv/.installed
	$(BIN)/shapelift demo

app: .venv/.installed
	$(BIN)/shapelift app

test: .venv/.installed-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js:
	npm ci --silent
	npm run --silent lint
	npm test --silent

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[$*]'
	$(BIN)/python -m compileall -q src
	touch $@ .venv/.installed
