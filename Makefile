PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= .venv-lowest

.PHONY: demo docs tutorials check test test-all test-lowest benchmarks lock

demo: .venv/ready
	$(BIN)/rowkin demo

# Open build/site/index.html. Any warning, such as a broken link, is an error.
docs: .venv/ready
	$(BIN)/pip install -q -c constraints.txt -e ".[docs]"
	$(BIN)/sphinx-build -q -W -E -c docs/site -d build/doctrees . build/site

# Write the examples' real output and pictures into the manual. Needs Chromium.
tutorials: .venv/ready
	$(BIN)/python -m docs.site.replay $(ONLY)

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Many tests start a process, and where Python may keep no bytecode each would compile the source.
test: check
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q --dist loadgroup -n auto --maxprocesses 4 -m "not slow"

test-all: test
	$(BIN)/pytest -q --dist loadgroup -n auto --maxprocesses 4 -m slow

# Needs uv. Each library is held at its lower bound in pyproject.toml, while the test tools are not.
test-lowest: $(LOWEST)/ready
	NUMBA_CACHE_DIR=$(LOWEST)/numba $(LOWEST)/bin/pytest -q --dist loadgroup -n auto --maxprocesses 4

benchmarks: .venv/ready
	$(BIN)/pip install -q -c constraints.txt -e ".[benchmarks]"
	$(BIN)/python -m benchmarks $(ONLY)

# Needs uv. One file pins every supported Python and platform.
lock:
	uv pip compile -q pyproject.toml --extra test --extra docs --universal --python-version 3.14 --upgrade \
		--no-header --no-annotate -o constraints.txt

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[test]"
	touch $@

$(LOWEST)/ready: pyproject.toml
	uv venv -q --clear --python $(PYTHON) $(LOWEST)
	uv pip compile -q pyproject.toml --extra cluster --extra export --python $(LOWEST) \
		--resolution lowest-direct -o $(LOWEST)/constraints.txt
	uv pip install -q --python $(LOWEST) -c $(LOWEST)/constraints.txt -e ".[test]"
	touch $@
