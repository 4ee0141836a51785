# The front door. The build itself is CMake's, and `make help` lists the targets.

BUILD ?= build
PREFIX ?= /usr/local
PEERS ?= $(BUILD)/peers
JOBS ?= $(shell nproc)
# Most tests spend their time waiting.
TEST_JOBS ?= $(shell echo $$((3 * $(JOBS))))
SEED ?= 1
RUNS ?= 1000
LANES ?= 8
SOAK_MINUTES ?= 20
VERBS_SET ?= full
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?= -max_total_time=$(FUZZ_SECONDS)

configure = cmake --preset release -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)

.PHONY: all run test test-verbs test-arm64 chaos soak fuzz conformance install package settings-doc bench bench-peers lint clean help
.NOTPARALLEL:

all: ## Install missing packages and build Weft, into BUILD/stage
	@scripts/install-packages.sh build
	@test -f $(BUILD)/build.ninja || $(configure) -DWEFT_TESTS=OFF
	@cmake --build $(BUILD) --parallel $(JOBS) --target src/all packaging/all

run: all ## Run a short job of two processes that prints its link, latency and bandwidth
	$(BUILD)/stage/bin/weft bench

test: ## Build and run the tests (CTEST_FLAGS='-R name' picks some)
	@scripts/install-packages.sh build test
	@! command -v micromamba >/dev/null || scripts/conda-environment.sh $(BUILD)/peers/openmpi 'openmpi>=5' ucx
	@! command -v micromamba >/dev/null || scripts/conda-environment.sh $(BUILD)/peers/mpich 'mpich>=5'
	@$(configure) -DWEFT_TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(TEST_JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

test-verbs: ## Test the verbs link on Soft-RoCE and Soft-iWARP in an emulated guest (VERBS_SET=short for less)
	@scripts/install-packages.sh build test guest
	@$(configure) -DWEFT_TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS) --target guest_programs
	@cmake --preset asan --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build build-asan --parallel $(JOBS) --target verbs_test
	tests/guest/run.py --seconds 7200 -- tests/guest/checks.sh $(VERBS_SET) $(BUILD) build-asan

test-arm64: ## Cross-build for arm64, and run the core's tests under qemu-user
	@scripts/install-packages.sh build arm64
	@scripts/arm64-root.sh build-arm64/root
	@cmake --preset arm64 --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build --preset arm64 --parallel $(JOBS)
	scripts/arm64-run.sh build-arm64/root ctest --preset arm64 --parallel $(JOBS) $(CTEST_FLAGS)

chaos: ## Strike RUNS jobs with a fault each, seeded from SEED on, LANES at a time
	@scripts/install-packages.sh build test
	@$(configure) -DWEFT_TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS) --target chaos
	$(BUILD)/tests/chaos/chaos $(SEED) $(RUNS) $(LANES)

soak: ## Run mixed traffic for SOAK_MINUTES, and fail if memory, descriptors or mappings grow
	@scripts/install-packages.sh build test
	@$(configure) -DWEFT_TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS) --target soak
	tests/soak/run.sh $(BUILD) $$(($(SOAK_MINUTES) * 60))

fuzz: ## Run each of the FUZZERS for FUZZ_SECONDS, JOBS at a time (or with libFuzzer's FUZZ_FLAGS)
	@scripts/install-packages.sh build test fuzz
	@cmake --preset fuzz --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build build-fuzz --parallel $(JOBS) --target $(FUZZERS:%=%_fuzzer)
	@printf '%s\n' $(FUZZERS) | xargs -P $(JOBS) -I NAME tests/fuzz/run.sh build-fuzz NAME $(FUZZ_FLAGS)

conformance: all ## Score Weft on MPICH's test suite (CONFORMANCE_FLAGS=--help lists the filters)
	@scripts/install-packages.sh conformance
	@scripts/conformance/score.py --build $(BUILD) $(CONFORMANCE_FLAGS)

install: all ## Copy Weft to PREFIX, under DESTDIR if that is set; the copy can be moved
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX:~/%=$(HOME)/%)"

package: all ## Make a Debian package and a tarball, in BUILD/packages
	@scripts/install-packages.sh package
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packages

settings-doc: all ## Write docs/settings.md from the settings' declarations
	python3 -B packaging/manual.py settings $(BUILD)/stage docs/settings.md

bench: ## Compare Weft with each installed MPI (BENCH_FLAGS=--help lists the filters)
	@$(MAKE) --no-print-directory all >&2
	@scripts/install-packages.sh bench >&2
	@bench/compare.py --build $(BUILD) --peers $(PEERS) $(BENCH_FLAGS)

bench-peers: ## Install Debian's MPIs, and newer ones from conda-forge in PEERS
	@scripts/install-packages.sh bench
	@scripts/conda-environment.sh $(PEERS)/openmpi 'openmpi>=5' ucx
	@scripts/conda-environment.sh $(PEERS)/mpich 'mpich>=5'
	@scripts/conda-environment.sh $(PEERS)/impi impi_rt

lint: ## Check the layers, the format, and all C++, Python and shell code
	@scripts/install-packages.sh build test lint
	@$(configure) -DWEFT_TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS) --target mpi_generated
	scripts/lint.sh $(BUILD)

clean: ## Remove the build folders
	rm -rf $(BUILD) build-asan build-tsan build-fuzz build-arm64

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile
