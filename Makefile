# Needs only Python 3.11 or later and make. Each target sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo course test lint site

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

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.site: .venv/.%: .venv/.base
	$(INSTALL) ".[$*]"
	touch $@
