PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed
PARALLEL := -n auto --maxprocesses 4 --dist loadgroup
QUICK := reference workloads own_data reports
# Spare threads would spin on the cores that the other tests need.
test quick notebooks: export OMP_WAIT_POLICY = passive
test quick notebooks: export OPENBLAS_THREAD_TIMEOUT = 4
test quick notebooks: export OPENBLAS_NUM_THREADS = 1
# Hundreds of processes would each compile tribench again, and fetch their memory page by page.
test quick notebooks: export PYTHONDONTWRITEBYTECODE =
test quick notebooks: export GLIBC_TUNABLES = glibc.malloc.top_pad=0x4000000:glibc.malloc.hugetlb=1

.PHONY: benchmark test quick notebooks lint report versions

benchmark: $(INSTALLED)
	$(BIN)/pytest --benchmark $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) $(ARGS)

quick: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) $(QUICK:%=tests/test_%.py) $(ARGS)

notebooks: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) -m notebooks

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
