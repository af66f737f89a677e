# Each target sets up what it needs in .venv, on the Python of .python-version and with the pins of constraints.txt.
VERSION := $(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
FROM_OPTION := $(if $(FROM),--from "$(FROM)")

.PHONY: demo thesis test lint bench gensim

demo: $(VENV)/.base
	$(BIN)/surprise-cli run demo
	$(BIN)/surprise-cli score --lists results/demo/lists/audience_cosine_ease.csv --report results/audit.html \
	    --ratings results/demo/split/training.csv --held-out results/demo/split/held_out.csv \
	    --items data/demo/synthetic_items.csv
	@echo "Open results/audit.html and results/demo/report.html."

# FROM=folder takes MovieLens-1M from a copy that you have.
thesis: gensim
	$(BIN)/surprise-cli run thesis $(FROM_OPTION)

# SURPRISE_TEST_DATA=folder adds the tests on real data. EXTRAS=dask leaves out PyTorch, and its tests.
# Status 4 means that there is no compiler, and Doc2Vec's tests then say why they are skipped.
EXTRAS ?= dask implicit lenskit sentence vae
test: $(VENV)/.dev $(EXTRAS:%=$(VENV)/.%)
	$(INSTALL_GENSIM) || test $$? = 4
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TOPICS="scoring drift" runs only those. See docs/performance.md.
bench: $(VENV)/.bench $(VENV)/.dask $(VENV)/.lenskit gensim
	$(BIN)/python -m benchmarks $(FROM_OPTION) $(TOPICS)

INSTALL_GENSIM := $(BIN)/pip show --quiet gensim 2>/dev/null || PIP_CONSTRAINT=constraints.txt $(BIN)/surprise-cli install gensim
gensim: $(VENV)/.base
	$(INSTALL_GENSIM)

$(VENV)/.base: $(VENV)/.python pyproject.toml constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable . uv
	touch $@

# An extra. uv installs PyTorch's gigabytes in a fraction of pip's time.
$(VENV)/.%: $(VENV)/.base
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable ".[$*]"
	touch $@

# A venv of another Python is made afresh.
version_of = $(shell $(1) -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null)
PYTHON ?= $(firstword $(foreach each,python$(VERSION) python3,$(if $(filter $(VERSION),$(call version_of,$(each))),$(each))))
ifneq ($(call version_of,$(BIN)/python),$(or $(call version_of,$(PYTHON)),$(VERSION)))
.PHONY: $(VENV)/.python
endif
$(VENV)/.python:
	@test -n "$(PYTHON)" || command -v uv >/dev/null || \
	    { echo "This needs Python $(VERSION): install it, or install uv, which will then fetch it." >&2; exit 1; }
	test ! -f $(VENV)/pyvenv.cfg || rm -rf $(VENV)
	$(if $(PYTHON),$(PYTHON) -m venv,uv venv --seed --python $(VERSION)) $(VENV)
	touch $@

.NOTPARALLEL:
