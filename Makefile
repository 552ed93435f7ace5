PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test lint reports

demo: .venv/installed
	$(BIN)/ppl-models demo --out demo

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# uv finds or fetches the Python that .python-version names.
$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(UV) pip install --quiet --compile-bytecode --python .venv --editable '.[dask,jax]' --group dev
	touch $@
