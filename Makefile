PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Use Xvfb if it is installed, and Qt's offscreen platform otherwise.
SCREEN := $(if $(shell command -v xvfb-run),xvfb-run -a -s "-screen 0 1920x1080x24" env QT_QPA_PLATFORM=xcb,env QT_QPA_PLATFORM=offscreen)
# Compile the bytecode as a normal installation does, so that start-up is fast even if Python cannot write it.
COMPILE := $(BIN)/python -m compileall -q workbench

.PHONY: run test lint bench differential screenshots clean

run: $(VENV)/installed
	@$(COMPILE)
	@$(BIN)/slurm-workbench $(ARGS)

test: $(VENV)/installed-dev
	@$(COMPILE)
	$(BIN)/python -m tests $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(VENV)/installed-dev
	@$(COMPILE)
	$(SCREEN) $(BIN)/python -m tests.benchmarks $(ARGS)

differential: $(VENV)/installed-dev
	$(BIN)/python -m tests.differential $(if $(PREFIX),--prefix "$(PREFIX)") $(if $(SLURM),--slurm $(SLURM)) $(ARGS)

screenshots: $(VENV)/installed-dev
	$(SCREEN) $(BIN)/python -m docs.screenshots

clean:
	rm -rf $(VENV)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is required. Select one with, for example: make PYTHON=python3.11")'
	@$(PYTHON) -m venv $(VENV) || { echo "Python's venv module is required. On Debian, install it with: apt install python3-venv"; exit 2; }

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV) ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV) ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/installed
