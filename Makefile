PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmarks lock

demo: .venv/ready
	$(BIN)/rowkin demo

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --dist loadgroup -n auto --maxprocesses 4

benchmarks: .venv/ready
	$(BIN)/pip install -q -c constraints.txt -e ".[benchmarks]"
	$(BIN)/python -m benchmarks $(ONLY)

# Needs uv. One file pins every supported Python and platform.
lock:
	uv pip compile -q pyproject.toml --extra test --universal --python-version 3.14 --upgrade \
		--no-header --no-annotate -o constraints.txt

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[test]"
	touch $@
