# Every target sets up what it needs in .venv, given a C compiler and Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell nproc)
SCALE ?= 0.1
# Kernels are built for this machine's cards. Any other card compiles them when it first needs them.
ARCHITECTURES ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -x '[0-9.]*' | tr -d . | sort -u | paste -sd ';')
SEEDS ?= 100:3000
FUZZ_SECONDS ?= 60
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export PYTHONPATH := $(CURDIR)/python

CONFIGURE = $(BIN)/cmake -S . -G Ninja --log-level=WARNING \
	-DNVIDIA_WHEELS="$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia"
SANITIZING = -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DHEADRACE_TESTS=ON -DHEADRACE_SANITIZE=ON
C_FILES = $(shell find cmake include programs src tests examples -name '*.[ch]' 2>/dev/null)

.PHONY: help build demo test test-c test-python test-pandas pandas-suite sanitize threads faults peak-memory huge random polars-tests fuzz lint lint-python lint-c format wheel clean

help:
	@echo 'make demo      run the PDS-H benchmark at a small scale (SCALE=$(SCALE))'
	@echo 'make test      run the C and Python tests'
	@echo 'make build     build the library into python/headrace'
	@echo 'make sanitize  run the C tests under ASan and UBSan'
	@echo 'make threads   run queries from eight threads under ThreadSanitizer'
	@echo 'make faults    fail every allocation, copy, compile, read and write in turn'
	@echo 'make peak-memory  check that a streamed query takes no more memory for 10 GB than for 1 GB'
	@echo 'make huge      run columns past 2^31 rows and 4 GiB of text'
	@echo 'make random    run many random queries against Polars (SEEDS=$(SEEDS))'
	@echo 'make test-pandas   compare every accelerated method with pandas on every dtype'
	@echo "make pandas-suite  run pandas' own tests on the accelerator"
	@echo 'make polars-tests POLARS=path  run the unit tests of that Polars checkout through Headrace'
	@echo 'make fuzz      fuzz each parser with libFuzzer (FUZZ_SECONDS=$(FUZZ_SECONDS)); needs clang'
	@echo 'make lint      check formatting, and run clang-tidy, ruff and mypy'
	@echo 'make format    format the C and Python code'
	@echo 'make wheel     build a wheel into dist'
	@echo 'make clean     remove what was built, except for $(VENV) and bench-data'

# The package itself is not installed: it is used from the checkout. NVIDIA's wheels are added where there is a driver.
$(VENV)/ready: pyproject.toml scripts/requirements.py
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python scripts/requirements.py dev $(if $(shell command -v nvidia-smi),cuda) > $(VENV)/requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile cmake ninja -r $(VENV)/requirements.txt
	touch $@

build: $(VENV)/ready
	$(CONFIGURE) -B build -DHEADRACE_TESTS=ON -DHEADRACE_ARCHITECTURES='$(ARCHITECTURES)' $(CMAKE_OPTIONS)
	$(BIN)/cmake --build build -j $(JOBS) -- --quiet
	$(BIN)/cmake --install build --prefix python

demo: build
	$(BIN)/python -m headrace bench pdsh --scale $(SCALE)

test: test-c test-python

test-c: build
	$(BIN)/ctest --test-dir build -j $(JOBS) --output-on-failure

test-python: build
	$(BIN)/pytest -n $(JOBS) --maxprocesses 8 --dist loadfile

sanitize: $(VENV)/ready
	$(CONFIGURE) -B build-sanitize $(SANITIZING)
	$(BIN)/cmake --build build-sanitize -j $(JOBS) -- --quiet
	$(BIN)/ctest --test-dir build-sanitize -j $(JOBS) --output-on-failure

# The allocators of Polars and PyArrow would start threads behind ThreadSanitizer's back.
threads: $(VENV)/ready
	$(CONFIGURE) -B build-threads -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS='-O1 -fsanitize=thread'
	$(BIN)/cmake --build build-threads -j $(JOBS) -- --quiet
	cp -r python build-threads && cp build-threads/libheadrace.so build-threads/python/headrace
	LD_PRELOAD=$$($(CC) -print-file-name=libtsan.so) \
		TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1:suppressions=$(CURDIR)/tests/support/threads.supp \
		_RJEM_MALLOC_CONF=background_thread:false JE_ARROW_MALLOC_CONF=background_thread:false \
		$(BIN)/python -m pytest -q --capture=sys -o "pythonpath=build-threads/python tests/support" tests/engine/test_threads.py

faults: build
	$(BIN)/python tests/support/fault_sweep.py build/libheadrace_faulty.so faults 0

peak-memory: build
	$(BIN)/python tests/support/peak_memory.py

huge: build
	$(BIN)/pytest -q tests/support/huge_columns.py

random: build
	HEADRACE_TEST_SEEDS=$(SEEDS) $(BIN)/pytest -q -n $(JOBS) --maxprocesses 8 tests/plan/test_random_plans.py

test-pandas: build
	HEADRACE_TEST_LONG=1 HEADRACE_TEST_PANDAS_SEEDS=100 $(BIN)/pytest -q -n $(JOBS) --maxprocesses 8 tests/pandas

pandas-suite: build
	$(BIN)/python tests/pandas_suite/run.py

polars-tests: build
	@test -n '$(POLARS)' || { echo 'Set POLARS to the path of a checkout of pola-rs/polars.'; exit 1; }
	$(BIN)/python tests/polars_suite/run.py '$(POLARS)' $(OPTIONS)

# Kernels are compiled with coverage too. Each corpus grows from run to run, and what fails is saved beside it.
fuzz: $(VENV)/ready
	CC=clang $(CONFIGURE) -B build-fuzz $(SANITIZING) -DHEADRACE_FUZZ=ON
	$(BIN)/cmake --build build-fuzz -j $(JOBS) --target $(addprefix fuzz_,$(FUZZERS)) -- --quiet
	PYTHONPATH=tests/support $(BIN)/python tests/fuzz/seeds.py build-fuzz/corpus
	for name in $(FUZZERS); do \
		HEADRACE_CC='clang -fsanitize=fuzzer-no-link' build-fuzz/fuzz_$$name build-fuzz/corpus/$$name \
			-artifact_prefix=build-fuzz/$$name- -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=256 \
			-verbosity=0 -print_final_stats=1 || exit; \
	done

lint: lint-python lint-c

lint-python: $(VENV)/ready
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy

lint-c: build
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	@echo clang-tidy; echo $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 4 clang-tidy -p build --quiet

format: $(VENV)/ready
	$(BIN)/ruff format .
	@clang-format -i $(C_FILES)

wheel: $(VENV)/ready
	$(BIN)/python -m build

clean:
	rm -rf build build-sanitize build-threads build-fuzz dist python/headrace/libheadrace.so python/headrace/headrace-nvrtc python/headrace/include
