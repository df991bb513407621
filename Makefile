PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet

# PyPI's PyTorch for Linux brings gigabytes of CUDA, which we do not use. Set this empty to skip the index.
ifeq ($(shell uname -s),Linux)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
endif

ifneq ($(wildcard ../shared/data),)
export TYPHOONFLOW_DATA ?= $(abspath ../shared/data)
endif

.PHONY: run test test-fast lint bench load lowest platforms

run: $(VENV)/run-installed
	$(BIN)/python -m core $(ARGS)

test: lint
	$(BIN)/python -m pytest -n 2 --dist loadfile

test-fast: lint
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow and not browser"

bench: $(VENV)/dev-installed
	$(INSTALL) --group bench
	$(BIN)/python -m tests.benchmarks $(ARGS)

load: $(VENV)/dev-installed
	$(BIN)/python -m tests.benchmarks.load $(ARGS)

lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The tests in an environment of their own, with each ">=" of pyproject.toml turned into "==".
lowest: LOWEST := $(VENV)/lowest
lowest:
	$(MAKE) VENV=$(LOWEST) $(LOWEST)/dev-installed
	sed -n 's/^    "\([^>]*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/python -m pip install --quiet -r $(LOWEST)/bounds.txt
	$(LOWEST)/bin/python -m pytest -n 2 --dist loadfile $(ARGS)

platforms: $(VENV)/dev-installed
	$(INSTALL) --group platforms
	$(BIN)/python -m tests.platforms

$(VENV)/run-installed: requirements.txt
	$(PYTHON) -m venv $(VENV)
ifneq ($(TORCH_INDEX),)
	grep '^torch==' requirements.txt > $(VENV)/torch.txt
	$(INSTALL) --no-deps --retries 1 --timeout 15 --index-url $(TORCH_INDEX) -r $(VENV)/torch.txt \
		|| echo "PyTorch's CPU build could not be fetched. Taking PyPI's, which brings several GB of CUDA."
endif
	$(INSTALL) -r requirements.txt
	touch $@

# Dependency groups need pip 25.1. The pins hold for what the tools bring in, too.
$(VENV)/dev-installed: $(VENV)/run-installed pyproject.toml
	$(INSTALL) "pip>=25.1"
	$(INSTALL) -r requirements.txt --group dev
	touch $@
