PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-colab lint docs experiments benchmark

demo: .venv/installed
	$(BIN)/jaxvlmc study examples/comb3.json --noise zero:0,0.1,0.2 --length 1e4,1e5,1e6 \
		--replicates 100 --method bic,noise-aware --max-depth 5 --seed 1

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist worksteal

test-slow: .venv/installed-dev .venv/installed-docs
	JAXVLMC_OPTIMIZE=1 $(BIN)/pytest -q -n auto -m slow

test-colab: .venv/colab/installed
	JAXVLMC_CHECK_SHAPES=1 .venv/colab/bin/pytest -q -n auto --dist worksteal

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

.venv/colab/installed: pyproject.toml .ci/colab-pins.txt
	python3.13 -m venv .venv/colab 2> /dev/null \
		|| micromamba create -y -q -p "$(CURDIR)/.venv/colab" -c conda-forge python=3.13 pip
	.venv/colab/bin/python -m pip install -q -r .ci/colab-pins.txt -e '.[test]'
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
