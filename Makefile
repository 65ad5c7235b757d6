# Needs Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
# Each target installs the extras that it needs, unless EXTRAS names others.
installed = .venv/has-$(or $(EXTRAS),$(1))
BIN := .venv/bin
# The tests run side by side, so each keeps to one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto

.PHONY: demo play test thorough explore verify bench lint docs

demo: $(call installed,plot)
	$(BIN)/qpsvm solve examples/textbook.csv --form li-soft --lam 1 --exact

play: $(call installed,plot)
	$(BIN)/qpsvm playground

test: $(call installed,test)
	$(PYTEST)

thorough: $(call installed,test)
	QPSVM_THOROUGH=1 $(PYTEST)

explore: $(call installed,test)
	QPSVM_THOROUGH=1 QPSVM_FRESH=1 $(PYTEST)

verify: $(call installed,test)
	QPSVM_THOROUGH=1 $(PYTEST) verification

bench: $(call installed,bench)
	$(BIN)/python -m verification.benchmark $(if $(SEED),--seed $(SEED))

lint: $(call installed,lint)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict qpsvm
	$(BIN)/lint-imports

docs: $(call installed,docs)
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch "$@"
