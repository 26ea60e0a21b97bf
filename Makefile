# Needs only Python 3.11 or later and make. Each target sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin
FLOORS := .venv-floors/bin/python
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo course test lint site floors

demo: .venv/.base
	$(BIN)/ssa-lib forecast --out results

course: .venv/.base
	$(BIN)/ssa-lib course course

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

site: .venv/.site
	$(BIN)/python tools/build_site.py

# The tests on the lowest versions that pyproject.toml allows. It needs Python 3.11 or
# 3.12. A warning about what pandas 3 does otherwise is an error here.
floors:
	$(PYTHON) -m venv --clear .venv-floors
	$(PYTHON) tools/floors.py > .venv-floors/floors.txt
	$(FLOORS) -m pip install --quiet --constraint .venv-floors/floors.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 $(FLOORS) -m pytest --numprocesses 2 \
		-W error::FutureWarning -W error::pandas.errors.SettingWithCopyWarning

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.site: .venv/.%: .venv/.base
	$(INSTALL) ".[$*]"
	touch $@
