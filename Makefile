# Needs Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
EXTRAS ?= test
BIN := .venv/bin

.PHONY: demo test verify bench lint

demo: .venv/has-plot
	$(BIN)/qpsvm solve examples/textbook.csv --form li-soft --lam 1 --exact

test: .venv/has-$(EXTRAS)
	$(BIN)/pytest --numprocesses auto

verify: .venv/has-$(EXTRAS)
	$(BIN)/pytest --numprocesses auto verification

bench: .venv/has-bench
	$(BIN)/python -m verification.benchmark

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict qpsvm
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch "$@"
