PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
SIMULATED := curve_fitting occam robot_arm evidence_by_sampling simulation_calibration \
	simulated_outcomes benchmarks.scaling
PUBLISHED := classification building_energy reruns \
	$(addprefix benchmarks.,gradient speed awkward_tables auto_choice accuracy)

.PHONY: demo test lint reports

demo: .venv/installed
	$(BIN)/ppl-models demo --out demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is the folder of published tables; docs/benchmarks.md lists them.
reports: .venv/installed-dev
	$(if $(DATA),,$(error Give the data folder: make reports DATA=path))
	set -e; for name in $(SIMULATED); do $(BIN)/python -m workflows.$$name; done
	set -e; for name in $(PUBLISHED); do $(BIN)/python -m workflows.$$name "$(DATA)"; done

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

# NGBoost's lifelines holds pandas back, but is only used for survival models.
.peers/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .peers
	echo 'pandas>=3.1' > .peers/overrides.txt
	$(UV) pip install --quiet --python .peers --overrides .peers/overrides.txt --editable . --group peers
	touch $@
