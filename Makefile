PYTHON ?= python3.14
VENV ?= .venv
BIN = $(VENV)/bin
PPA ?= $(BIN)/ppa
DEMO = build/demo
STUDY = $(DEMO)/us_income

.PHONY: demo run-demo test test-browser test-latex test-inspect test-model bench lint

demo: $(VENV)/.installed
	@$(MAKE) --no-print-directory run-demo

# The model's estimates are inconsistent, so the first check must exit with 1, and the second with 0.
run-demo:
	rm -rf $(DEMO)
	$(PPA) examples $(DEMO)
	$(PPA) lint $(STUDY)/us_income.ppa
	$(PPA) check $(STUDY)/us_income.ppa $(STUDY)/estimates.csv; test $$? -eq 1
	$(PPA) repair $(STUDY)/us_income.ppa $(STUDY)/estimates.csv -o $(STUDY)/repaired.csv
	$(PPA) check $(STUDY)/us_income.ppa $(STUDY)/repaired.csv --tolerance 1e-6

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q

test-browser: $(VENV)/.installed-test $(VENV)/.installed-browser
	$(BIN)/python -m pytest -q tests/browser/test_page.py

test-latex: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q tests/latex/test_typesetting.py

# Under `python -m pytest`, Inspect would not see the checkout as an installed package.
test-inspect: $(VENV)/.installed-test $(VENV)/.installed-inspect
	$(BIN)/pytest -q tests/inspect_task/test_task.py

test-model: $(VENV)/.installed-model
	PATH="$(abspath $(BIN)):$$PATH" tests/real_model/run

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/run.py

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "ppa needs Python 3.14. Name it with: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q ppa_lang solvers
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
