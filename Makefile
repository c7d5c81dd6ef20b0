PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint docs experiments benchmark

demo: .venv/installed
	$(BIN)/jaxvlmc study examples/comb3.json --noise zero:0,0.05,0.1,0.2 --length 1e4,1e5 \
		--replicates 2000 --method bic,threshold --delta 0.08 --min-count 200 --max-depth 5 --seed 1

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

docs: .venv/installed-dev .venv/installed-docs
	$(BIN)/pytest -q -n auto -m docs tests/test_docs.py
	$(BIN)/mkdocs build --strict

experiments: .venv/installed
	for script in experiments/[a-z]*.py; do $(BIN)/python $$script || exit; done

benchmark: .venv/installed-benchmark
	for script in experiments/benchmarks/bench_*.py; do $(BIN)/python $$script || exit; done

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
