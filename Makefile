# Everything here stays inside the clone and the user's cache folder.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup lint test quick demo bench docs

setup: .venv/installed

.venv/installed: requirements.txt tests/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check 'ansible-core>=2.16' -r requirements.txt -r tests/requirements.txt
	$(BIN)/python tests/setup_collections.py
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p ansible_collections.agentinfra.kube.plugins
	$(BIN)/ansible-lint --offline

test: lint
	$(BIN)/pytest $(ARGS)

quick: setup
	$(BIN)/pytest tests/unit $(ARGS)

demo: setup
	$(BIN)/python -m tests.demo

bench: setup
	$(BIN)/python -m tests.bench $(ARGS)
