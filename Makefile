VENV := .venv
BIN := $(VENV)/bin
PYTHON := python3

# Without bytecode, each of the tests' many processes compiles envbuilder again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-integration test-pythons test-frameworks test-cluster test-faults test-gpu bench lint docs

# The three commands, for real: on the CPU where there is no GPU.
demo: $(VENV)/installed
	scripts/system-packages demo
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/demo

test: $(VENV)/installed
	scripts/system-packages test
	$(BIN)/pytest -m 'not slow and not integration' --numprocesses 2 --dist loadgroup

# The tests that start an engine of their own, or take several seconds each.
test-integration: $(VENV)/installed
	scripts/system-packages test
	$(BIN)/pytest -m 'integration and not slow' --numprocesses 2 --dist loadgroup

# Lock, build and smoke from the wheel, on Python 3.10 and on conda-forge's newest.
test-pythons: $(VENV)/installed
	scripts/system-packages demo
	$(BIN)/pytest -m slow -rP tests/test_pythons.py

# Builds a real image of every recipe. Takes root and micromamba.
test-frameworks: $(VENV)/installed
	scripts/system-packages test
	$(BIN)/pytest -m slow --ignore tests/exporting --ignore tests/faults --ignore tests/test_pythons.py \
		--numprocesses 2 --dist loadgroup

# Puts each export through its real tool: Apptainer, Compose, Slurm and Kubernetes. Takes root.
test-cluster: $(VENV)/installed
	scripts/system-packages cluster
	$(BIN)/pytest -m slow tests/exporting

# Every fault, on both builders. Takes root.
test-faults: $(VENV)/installed
	scripts/system-packages test
	$(BIN)/pytest -m '' tests/faults

# On a real GPU, with the frameworks of PYTHON. Once gpu-wheels exists, it needs no network.
test-gpu: | gpu-wheels
	$(PYTHON) -m tests.gpu --wheels gpu-wheels $(IMAGE:%=--image %)

gpu-wheels:
	$(MAKE) $(VENV)/installed
	$(BIN)/python -m tests.gpu.wheels $@

# SUITES=startup, readers, locking, folders or builds runs a part.
bench: $(VENV)/installed
	scripts/system-packages demo
	$(BIN)/python -m benchmarks $(SUITES)

lint: $(VENV)/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache >/dev/null || $(BIN)/lint-imports --no-cache
	$(BIN)/mypy --strict envbuilder dockerfiles benchmarks

docs: $(VENV)/installed
	$(BIN)/python scripts/write-reference

$(VENV)/installed: pyproject.toml
	scripts/system-packages python
	python3 -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
