PYTHON ?= python3
BIN := .venv/bin
C_SOURCES := $(wildcard firmware/*/*.[ch] firmware/lib/*/*.[ch] firmware/lib/estimators/*/*.[ch] firmware/boards/*/*.[ch] codegen/cellwright_codegen/network/c/*.h examples/*.c scripts/*/*.c)

export PATH := $(PATH):$(CURDIR)/$(BIN)
export PLATFORMIO_SETTING_ENABLE_TELEMETRY := no
export PLATFORMIO_DISABLE_UPGRADE_CHECK := true

.PHONY: demo test lint bench mutants format setup setup-dev tools

demo: setup
	$(BIN)/cellwright demo --report demo.html

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)

bench: setup-dev
	$(BIN)/python -m benchmarks.networks
	$(BIN)/python -m benchmarks.logs
	$(BIN)/python -m benchmarks.main_job
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.soc
	$(BIN)/python -m benchmarks.capacity
	$(BIN)/python -m benchmarks.packs
	$(BIN)/python -m benchmarks.live
	$(BIN)/python -m benchmarks.spread
	$(BIN)/python -m benchmarks.trees
	$(BIN)/python -m benchmarks.fleet

mutants: setup
	$(BIN)/python -m scripts.mutants $(MUTANTS)

format: setup-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(C_SOURCES)

setup: tools .venv/installed

setup-dev: setup .venv/installed-dev
	@sh scripts/install_renode.sh
	@sh scripts/install_tools.sh browser

tools:
	@PYTHON=$(PYTHON) sh scripts/install_tools.sh

# The PlatformIO settings are this clone's own, and keep a plain `pio run` off the network.
.venv/installed: pyproject.toml requirements.lock | tools
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[train]'
	env -u PLATFORMIO_SETTING_ENABLE_TELEMETRY PLATFORMIO_CORE_DIR=.pio-core $(BIN)/python -c "from platformio import app; \
	    app.set_setting('enable_telemetry', False); app.set_setting('check_platformio_interval', 100000)"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
