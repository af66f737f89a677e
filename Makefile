# Each target sets up what it needs in .venv, from the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FROM_OPTION := $(if $(FROM),--from "$(FROM)")

.PHONY: demo thesis test lint bench

demo: $(VENV)/.base
	$(BIN)/surprise-cli run demo
	$(BIN)/surprise-cli score --lists results/demo/lists/audience_cosine_ease.csv --report results/audit.html \
	    --ratings results/demo/split/training.csv --held-out results/demo/split/held_out.csv \
	    --items data/demo/synthetic_items.csv
	@echo "Open results/audit.html and results/demo/report.html."

# FROM=folder takes MovieLens-1M from a copy that you have.
thesis: $(VENV)/.base
	$(BIN)/surprise-cli run thesis $(FROM_OPTION)

# SURPRISE_TEST_DATA=folder adds the tests on real data. EXTRAS=dask leaves out PyTorch, and its tests.
EXTRAS ?= dask vae sentence
test: $(VENV)/.dev $(EXTRAS:%=$(VENV)/.%)
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TOPICS="scoring drift" runs only those. See docs/performance.md.
bench: $(VENV)/.bench $(VENV)/.dask
	$(BIN)/python -m benchmarks $(FROM_OPTION) $(TOPICS)

$(VENV)/.base: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

.NOTPARALLEL:
