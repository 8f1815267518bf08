PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := $(VENV)-oldest
# Two processes run the tests. More threads in each would spend their time waiting for one another.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(ONE_THREAD) $(BIN)/pytest -n 2
# The tests that lean most on other libraries. OLDEST_TESTS=tests/tabular runs others.
OLDEST_TESTS ?= tests/inference/pretrained tests/inference/test_as_predict.py tests/test_stored.py \
	tests/_keras/test_internals.py tests/fitting/test_fine_tuning.py \
	tests/tabular/io/test_reading.py tests/tabular/io/test_parquet.py tests/tabular/test_fit.py \
	tests/tabular/encoding/test_text.py tests/tabular/problem/test_label_delay.py \
	tests/tabular/estimator/test_estimator.py

.PHONY: demo docs test test-backends test-slow test-oldest lint

demo: $(VENV)/.installed
	$(BIN)/keras-costsens compare german_credit

# It runs the tutorials, and any warning fails it.
docs: $(VENV)/.installed-docs
	$(ONE_THREAD) $(BIN)/sphinx-build --fail-on-warning --quiet --conf-dir docs \
		--doctree-dir build/doctrees . build/site

test: $(VENV)/.installed-dev
	$(PYTEST) --dist loadfile -m "not slow"

# JAX compiles each small operation of a test, and spends most of that time on optimising it.
test-backends: $(VENV)/.installed-dev
	KERAS_BACKEND=jax JAX_DISABLE_MOST_OPTIMIZATIONS=1 \
		$(PYTEST) --dist loadfile -m "any_backend and not tensorflow"
	KERAS_BACKEND=torch $(PYTEST) --dist loadfile -m "any_backend and not tensorflow"

test-slow: $(VENV)/.installed-dev
	$(PYTEST) --dist worksteal -m slow

# Without keras-hub its tests would skip unseen, hence the import.
test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/python -c "import keras_hub"
	$(ONE_THREAD) $(OLDEST)/bin/pytest -n 2 --dist loadfile -rsfE $(OLDEST_TESTS)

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

$(VENV)/.installed-docs: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@

# pip would compile on one core. Some packages hold files that are not meant to compile.
$(VENV)/.installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	$(BIN)/python -m compileall -qq -j 0 keras_costsens $(VENV)/lib || true
	touch $@ $(VENV)/.installed $(VENV)/.installed-docs

# Each lower bound in setup.cfg becomes a pin. keras-hub does not import on the newest Keras.
$(OLDEST)/.installed: setup.cfg | $(VENV)/.installed-dev
	$(PYTHON) -m venv --clear --without-pip $(OLDEST)
	sed -n 's/^ *\([a-z0-9_-]*\)>=/\1==/p' setup.cfg > $(OLDEST)/pins.txt
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(OLDEST) \
		--constraint $(OLDEST)/pins.txt --editable ".[test]" keras-hub huggingface_hub safetensors
	touch $@
