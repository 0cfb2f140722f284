PYTHON ?= python3
REMOTE ?= origin
BIN := $(CURDIR)/.venv/bin

export NO_MKDOCS_2_WARNING = 1
# Else each command that a test or a benchmark starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
# The commit's date in place of today's, so that two builds give the same bytes.
export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)

.PHONY: install demo serve site publish lint test format reference bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[local]'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[local,dev]'
	touch $@

demo: install
	rm -rf build/demo
	$(BIN)/toolkit init build/demo > /dev/null
	cd build/demo && $(BIN)/toolkit record tasks/demo.toml
	cd build/demo && $(BIN)/toolkit recommend cassettes/demo
	@echo "To go on with this project: . .venv/bin/activate && cd build/demo"
	@echo "To see the manual and the showcase: make serve"

serve: install
	$(BIN)/mkdocs serve

site: install
	$(BIN)/mkdocs build --strict

# Pushes the built site to the gh-pages branch. A partial recording (exit 3) goes out labelled.
publish: install
	$(BIN)/toolkit replay || [ $$? -eq 3 ]
	$(BIN)/mkdocs gh-deploy --strict --force --remote-name $(REMOTE)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

test: lint
	OPENBLAS_NUM_THREADS=1 PATH="$(BIN):$$PATH" $(BIN)/pytest --quiet --numprocesses auto --dist loadgroup

format: .venv/installed-dev
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .

reference: install
	$(BIN)/python -m scripts.make_reference

bench: install
	$(BIN)/python -m tests.benchmarks.run build/bench $(PARTS)
