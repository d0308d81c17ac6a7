PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check torch==2.14.1 torchvision==0.29.1

.PHONY: run demo test lint browser

run: .venv/runs
	$(BIN)/posterior-pole dashboard $(ARGS)

demo: .venv/runs
	$(BIN)/posterior-pole demo $(ARGS)

test: lint browser
	$(BIN)/pytest $(ARGS)

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.imports $(BIN)/lint-imports --no-cache --no-logo

browser: .venv/tests
	@tests/browser/install-chromium $(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runs: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

.venv/tests: pyproject.toml requirements.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/runs
