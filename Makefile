# Everything here stays inside the clone and the user's cache folder.
PYTHON ?= python3
# The newest ansible-core needs a newer Python than the oldest does.
NEWEST_PYTHON ?= $$($(BIN)/python -c 'from tests.harness.cluster import program; print(program("python3.13"))')
# Much of what is installed is never imported, so Python compiles the rest on first use.
PIP_OPTIONS := --quiet --disable-pip-version-check --no-compile
BIN := $(CURDIR)/.venv/bin
export PYTHONPATH := $(CURDIR)/collections
# Tests start hundreds of playbooks, and each would compile the collection again.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(BIN):$(PATH)

.PHONY: setup lint lint-python lint-ansible cache test quick demo bench faults docs

setup: .venv/installed

.venv/installed: requirements.txt tests/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_OPTIONS) 'ansible-core>=2.16' -r requirements.txt -r tests/requirements.txt
	$(BIN)/python tests/setup_collections.py
	touch $@

# Only what the collection declares, for the tests of its packages and of its oldest versions.
.venv/newest/installed: requirements.txt .venv/installed
	$(NEWEST_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install $(PIP_OPTIONS) ansible-core -r requirements.txt
	touch $@

.venv/oldest/installed: tests/requirements-oldest.txt .venv/installed
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install $(PIP_OPTIONS) -r tests/requirements-oldest.txt
	touch $@

lint: lint-python lint-ansible

lint-python: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p ansible_collections.agentinfra.kube.plugins

lint-ansible: setup
	$(BIN)/ansible-lint --offline

cache: setup
	$(BIN)/python -m tests.fill_cache

test: setup
	$(MAKE) --jobs=3 --output-sync lint cache .venv/newest/installed .venv/oldest/installed
	$(BIN)/pytest --numprocesses=3 --dist=loadgroup --no-loadscope-reorder $(ARGS)

quick: setup
	$(BIN)/pytest tests/unit $(ARGS)

demo: setup
	$(BIN)/python -m tools.demo $(ARGS)

bench: setup
	$(BIN)/python -m tools.bench $(ARGS)

faults: setup
	$(BIN)/python -m tools.faults $(ARGS)

docs: setup
	$(BIN)/python -m tools.reference
