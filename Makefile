PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
# Memory that glibc keeps need not be faulted in again for each image.
PYTEST := MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: demo test test-fast lint benchmark

demo: .venv/installed
	$(BIN)/sevir-tf demo

test: .venv/installed-dev
	$(PYTEST)

test-fast: .venv/installed-dev
	$(PYTEST) -m 'not slow'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# pysteps has no wheel, and torch.compile writes C++, so this needs gcc and g++. FLAGS='--parts data' runs one part.
benchmark: .venv/installed
	$(BIN)/pip install --quiet --editable '.[benchmark,noaa]'
	$(BIN)/python -m benchmarks $(FLAGS)

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
