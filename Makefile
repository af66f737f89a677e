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
# PEERS= leaves out the libraries that need a venv of their own. LensKit needs PyTorch.
EXTRAS ?= dask implicit vae sentence
PEERS ?= rectools $(if $(filter vae,$(EXTRAS)),lenskit)
export RECTOOLS_PYTHON ?= $(if $(filter rectools,$(PEERS)),$(abspath $(VENV)-rectools/bin/python))
export LENSKIT_PYTHON ?= $(if $(filter lenskit,$(PEERS)),$(abspath $(VENV)-lenskit/bin/python))
LENSKIT_TESTS := tests/recommenders tests/test_recipes.py -k "(lenskit and not we_read) or config_of_adapters"

test: $(VENV)/.dev $(EXTRAS:%=$(VENV)/.%) $(PEERS:%=$(VENV)-%/.ready)
	$(BIN)/pytest
	$(if $(LENSKIT_PYTHON),"$(LENSKIT_PYTHON)" -m pytest $(LENSKIT_TESTS))

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TOPICS="scoring drift" runs only those. See docs/performance.md.
bench: $(VENV)/.bench $(VENV)/.dask $(PEERS:%=$(VENV)-%/.ready)
	$(BIN)/python -m benchmarks $(FROM_OPTION) $(TOPICS)

$(VENV)/.base: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

# RecTools needs older versions of NumPy and pandas.
$(VENV)-rectools/.ready: tests/peers/rectools.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

# LensKit needs pandas 2. Its venv sees the main one behind its own packages, and so shares PyTorch and this project.
SITE := -c 'import site; print(site.getsitepackages()[0])'
$(VENV)-lenskit/.ready: tests/peers/lenskit.txt $(VENV)/.vae
	$(PYTHON) -m venv $(@D)
	echo "import site; site.addsitedir('$$($(BIN)/python $(SITE))')" > "$$($(@D)/bin/python $(SITE))/main.pth"
	$(@D)/bin/pip install --quiet --no-deps --requirement $<
	touch $@

.NOTPARALLEL:
