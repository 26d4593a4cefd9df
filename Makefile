PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of processes, which should not each compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-model lint docs reference editor chaos bench eval constraints

demo: .venv/installed
	@$(BIN)/python examples/demo/demo.py

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 4 -m 'not model and not slow' $(ARGS)

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses 3 -m slow $(ARGS)

test-model: .venv/installed-dev
	$(BIN)/pytest -m model --capture=no tests/model

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual as a site. A warning or a broken link fails it.
docs: .venv/installed-docs
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs/site \
		--doctree-dir build/doctrees . build/site
	@echo "Open build/site/index.html"

# Rewrites the reference pages that come from help texts, settings and docstrings.
reference: .venv/installed-dev
	$(BIN)/python docs/site/generate_reference.py

# Rebuilds the bundle of CodeMirror that the dashboard's editor uses. ARGS=--check only compares.
editor:
	npm ci --silent --prefix editor
	node editor/build.js $(ARGS)

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos.driver $(ARGS)

bench: .venv/installed-dev build/peers/installed
	$(BIN)/python -m tests.benchmarks $(ARGS)

eval: .venv/installed-dev
	$(BIN)/python -m tests.eval $(ARGS)

# Pins the latest releases that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet ".[dev,docs]"
	build/pins/bin/pip list --format=freeze --exclude briefrun --exclude pip --exclude setuptools \
		> constraints.txt

build/peers/installed: tests/benchmarks/peers/requirements.txt
	$(PYTHON) -m venv build/peers
	build/peers/bin/pip install --quiet --requirement $<
	npm install --silent --prefix build/peers --ignore-scripts --no-save @restatedev/restate-server@1.7.12
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Briefrun needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ .venv/installed

.venv/installed-docs: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[docs]"
	@touch $@ .venv/installed
