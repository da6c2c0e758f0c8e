PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint openapi benchmark pins

serve: .venv/.run
	exec $(BIN)/lagwise serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/.run
	$(BIN)/lagwise openapi > openapi/openapi.json

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks.compare $(ARGS)

# Needs uv. The files hold names and versions only.
pins:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

.venv/.run: requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -r requirements.txt -e .
	@echo "Compiling the kernels, once."
	$(BIN)/lagwise warm
	touch $@

.venv/.dev: .venv/.run requirements-dev.txt
	$(BIN)/pip install -q --disable-pip-version-check -r requirements-dev.txt
	touch $@
