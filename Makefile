VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin

.PHONY: demo ui test lint bench install

demo: install
	$(BIN)/wavdex demo

ui: install
	$(BIN)/wavdex ui

test: install
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs the `networks` extra, and the benchmark images in WAVDEX_DATA: see docs/benchmarks.md.
bench: install
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/signatures.py
	$(BIN)/python benchmarks/kinds.py
	$(BIN)/python benchmarks/same_ground.py
	$(BIN)/python benchmarks/quantizers.py
	$(BIN)/python benchmarks/steps.py
	$(BIN)/python benchmarks/methods.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/each.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/millions.py
	$(BIN)/python benchmarks/million_kinds.py

install: $(VENV)/installed $(VENV)/kernels

$(VENV)/installed: pyproject.toml constraints.txt .python-version
	@$(PYTHON) -c '' 2>/dev/null || { echo "Install Python $(VERSION), as with: uv python install $(VERSION)" >&2; exit 1; }
	@$(BIN)/python -V 2>/dev/null | grep -qF ' $(VERSION).' || $(PYTHON) -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	$(BIN)/python -m compileall -q wavcore tasks flows  # as pip does for every other package
	touch $@

# Numba notices a change in a kernel's own file, but not in one that it calls into.
$(VENV)/kernels: wavcore/kernels.py $(wildcard wavcore/models/*.py wavcore/quantize/*.py wavcore/stereo/*.py) | $(VENV)/installed
	rm -rf $(VENV)/numba wavcore/__pycache__/*.nb[ci] wavcore/*/__pycache__/*.nb[ci]
	touch $@
