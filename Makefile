# Each target sets up the virtual environment first. PYTHON must be 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo quick test lint benchmarks example

demo: $(VENV)/installed
	$(BIN)/hgcompile compile grammars/english.pcfg
	$(BIN)/hgcompile parse out/english.pcfg-tpr "she saw the dog with a telescope"
	$(BIN)/hgcompile export out/english.pcfg-tpr -o out/english.npz --trees examples/english.trees
	$(BIN)/python examples/score.py out/english.npz

quick: $(VENV)/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 -m "not slow"

test: $(VENV)/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks

# The committed example in out/, which a test holds current.
example: $(VENV)/installed
	$(BIN)/hgcompile compile grammars/blouw2015.cfg

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/installed
