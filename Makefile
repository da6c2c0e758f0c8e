PYTHON ?= python3
BIN := .venv/bin

.PHONY: serve test lint openapi benchmark pins

serve: .venv/.kernels
	exec $(BIN)/lagwise serve $(ARGS)

test: .venv/.dev .venv/.kernels
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: .venv/.run
	$(BIN)/lagwise openapi > openapi/openapi.json
	$(BIN)/python -m service.codes > docs/codes.md

benchmark: .venv/.dev .venv/.kernels
	$(BIN)/python -m benchmarks.compare $(ARGS)

# Needs uv. The files hold names and versions only.
pins:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

.venv/.run: requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -r requirements.txt -e .
	touch $@

.venv/.kernels: .venv/.run $(shell grep -rlE '@kernel|numba' service --include='*.py')
	@echo "Compiling the kernels, once."
	$(BIN)/lagwise warm
	touch $@

.venv/.dev: .venv/.run requirements-dev.txt
	$(BIN)/pip install -q --disable-pip-version-check -r requirements-dev.txt
	touch $@
