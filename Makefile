PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Two workers share the cores, so PyTorch's idle threads must sleep and not spin.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check torch==2.16.0 torchvision==0.29.2

.PHONY: run demo test test-fast lint test-programs

run: .venv/runs
	$(BIN)/posterior-pole dashboard $(ARGS)

demo: .venv/runs
	$(BIN)/posterior-pole demo $(ARGS)

test: lint test-programs
	$(PYTEST) $(ARGS)

test-fast: .venv/tests
	$(PYTEST) -m "not slow" --ignore tests/browser $(ARGS)

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.imports $(BIN)/lint-imports --no-cache --no-logo

test-programs: .venv/tests
	@tests/browser/install-programs $(BIN)/python

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/runs: pyproject.toml requirements.txt .venv/pyvenv.cfg
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) --editable .
	@touch $@

.venv/tests: pyproject.toml requirements.txt .venv/pyvenv.cfg
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/runs
