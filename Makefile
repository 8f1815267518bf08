PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Two processes run the tests. More threads in each would spend their time waiting for one another.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2

.PHONY: demo test test-backends test-slow lint

demo: $(VENV)/.installed
	$(BIN)/keras-costsens compare german_credit

test: $(VENV)/.installed-dev
	$(PYTEST) --dist loadfile -m "not slow"

# JAX compiles each small operation of a test, and spends most of that time on optimising it.
test-backends: $(VENV)/.installed-dev
	KERAS_BACKEND=jax JAX_DISABLE_MOST_OPTIMIZATIONS=1 \
		$(PYTEST) --dist loadfile -m "any_backend and not tensorflow"
	KERAS_BACKEND=torch $(PYTEST) --dist loadfile -m "any_backend and not tensorflow"

test-slow: $(VENV)/.installed-dev
	$(PYTEST) --dist worksteal -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# pip would compile on one core. Some packages hold files that are not meant to compile.
$(VENV)/.installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	$(BIN)/python -m compileall -qq -j 0 keras_costsens $(VENV)/lib || true
	touch $@ $(VENV)/.installed
