PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: benchmark test notebooks lint report versions

benchmark: $(INSTALLED)
	$(BIN)/pytest --benchmark $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest $(ARGS)

notebooks: $(INSTALLED)
	$(BIN)/pytest -m notebooks

report: $(INSTALLED)
	$(BIN)/python benchmarks/studies/publish.py

versions: $(INSTALLED)
	$(BIN)/pip install --quiet uv
	PATH="$(CURDIR)/$(BIN):$$PATH" benchmarks/versions.sh $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
