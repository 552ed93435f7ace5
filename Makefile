PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
SIDE_BY_SIDE := --numprocesses 2 --dist worksteal
SIMULATED := curve_fitting occam robot_arm evidence_by_sampling simulation_calibration simulated_outcomes \
	real_outcomes effects groups forecasts panels service reading resuming benchmarks.scaling
PUBLISHED := classification building_energy reruns questions \
	$(addprefix benchmarks.,gradient speed plain_nuts awkward_tables auto_choice accuracy)

.PHONY: demo test test-all test-lowest lint docs picture reports

demo: .venv/installed
	$(BIN)/ppl-models demo --out demo

test: .venv/installed-dev
	$(BIN)/pytest $(SIDE_BY_SIDE) -m 'not slow'

test-all: test
	$(BIN)/pytest $(SIDE_BY_SIDE) -m slow

# With the oldest versions that pyproject.toml allows.
test-lowest: | $(UV)
	$(UV) venv --quiet --clear build/lowest
	$(UV) pip install --quiet --python build/lowest --resolution lowest-direct --editable '.[dask,jax,onnx]'
	$(UV) pip freeze --quiet --python build/lowest --exclude-editable > build/lowest.txt
	$(UV) pip install --quiet --python build/lowest --constraints build/lowest.txt --group dev
	build/lowest/bin/pytest $(SIDE_BY_SIDE)

docs: .venv/installed-dev
	rm -rf build/pages
	mkdir -p build/pages/workflows
	cp -r README.md CHANGELOG.md docs reports build/pages
	cp -r workflows/notebooks build/pages/workflows
	$(BIN)/zensical build --strict --clean
	@echo "Open build/site/index.html"

# The manual's pictures, and its tables of thresholds.
picture: .venv/installed
	$(BIN)/python -m workflows.manual
	$(BIN)/ppl-models demo diabetes --out build/picture
	chromium --headless --no-sandbox --hide-scrollbars --window-size=1000,745 --screenshot=docs/figures/report.png build/picture/report.html

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# docs/benchmarks.md says what the folders DATA, LIST and ARENA hold.
reports: .peers/installed
	$(if $(and $(DATA),$(LIST),$(ARENA)),,$(error Give the folders: make reports DATA=path LIST=path ARENA=path))
	set -e; for name in $(SIMULATED); do .peers/bin/python -m workflows.$$name; done
	set -e; for name in $(PUBLISHED); do .peers/bin/python -m workflows.$$name "$(DATA)"; done
	.peers/bin/python -m workflows.benchmarks.everyday "$(LIST)"
	.peers/bin/python -m workflows.monitoring "$(LIST)"
	.peers/bin/python -m workflows.benchmarks.arena "$(ARENA)"
	.peers/bin/python -m workflows.verdicts "$(LIST)" "$(DATA)" build/fits

# uv finds or fetches the Python that .python-version names.
$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(UV) pip install --quiet --compile-bytecode --python .venv --editable '.[dask,jax,onnx]' --group dev
	touch $@

# NGBoost's lifelines holds pandas back, but is only used for survival models.
.peers/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing .peers
	echo 'pandas>=3.1' > .peers/overrides.txt
	$(UV) pip install --quiet --compile-bytecode --python .peers --overrides .peers/overrides.txt --editable . --group peers
	touch $@
