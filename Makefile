# Each target sets up what it needs: a virtual environment, the dependencies and the build.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
# Tests and benchmarks start many processes, which would each compile the packages anew.
unexport PYTHONDONTWRITEBYTECODE

NATIVE_SOURCES := CMakeLists.txt vsoc/isa/machine.toml vsoc/isa/table.py \
                  $(shell find cmake csrc -type f ! -name '*.pyc')
# The editable install lists the package's files, so it is redone when one is added or removed.
PACKAGE_FILES := $(shell find vsoc hisui smil2freia -type f ! -name '*.pyc' | sort | cksum | tr ' ' -)
C_FILES = $(shell find csrc examples tests -name '*.[ch]' -o -name '*.cpp')
BUILT := $(VENV)/.built-$(PACKAGE_FILES)

.PHONY: build demo test test-full fuzz lint format bench chart surveys docs clean

build: $(BUILT)

demo: build
	"$(BIN)/python" examples/holistic.py build/demo.png

test: build
	"$(BIN)/pytest" -n auto --dist worksteal

test-full: build $(VENV)/.packaging $(VENV)/.torch
	tests/install-system-packages.sh
	"$(BIN)/pytest" -n auto --dist worksteal -m "slow or not slow" -rs

fuzz: build
	tests/install-system-packages.sh
	"$(BIN)/python" -m pip install --quiet --group fuzz
	"$(BIN)/python" tests/fuzz/run.py all

bench: build $(VENV)/.peers
	"$(BIN)/pytest" bench --benchmark-only --benchmark-columns=median,iqr,rounds

chart: build $(VENV)/.peers
	"$(BIN)/python" bench/chart.py docs/hisui-pipelines.png

surveys: build $(VENV)/.peers
	"$(BIN)/python" bench/surveys.py docs/hisui-surveys.png

lint: build $(VENV)/.linters
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	@"$(BIN)/clang-format" --dry-run --Werror $(C_FILES)
	"$(BIN)/lint-imports"

format: $(VENV)/.linters
	"$(BIN)/ruff" check --fix-only --quiet .
	"$(BIN)/ruff" format --quiet .
	@"$(BIN)/clang-format" -i $(C_FILES)

docs: build
	"$(BIN)/python" docs/instruction_set.py > build/instruction-set.md
	mv build/instruction-set.md docs/
	"$(BIN)/python" docs/hisui_std.py > build/hisui-std.md
	mv build/hisui-std.md docs/
	for tool in vsoc hisui smil2freia; do \
	  "$(BIN)/python" docs/reference.py $$tool > build/reference-$$tool.md && \
	  mv build/reference-$$tool.md docs/ || exit; \
	done
	"$(BIN)/python" docs/stubs.py > build/smil.pyi
	mv build/smil.pyi smil2freia/smil/__init__.pyi
	"$(BIN)/python" docs/gallery.py
	"$(BIN)/python" docs/overview.py
	dot -Tsvg docs/architecture.dot -o docs/architecture.svg

clean:
	rm -rf "$(VENV)" build dist

$(VENV)/.dependencies: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet "pip>=25.1"
	"$(BIN)/python" -m pip install --quiet --group build --group test --group bench
	touch $@

$(VENV)/.linters: $(VENV)/.dependencies
	"$(BIN)/python" -m pip install --quiet --group lint
	touch $@

$(VENV)/.packaging: $(VENV)/.dependencies
	"$(BIN)/python" -m pip install --quiet --group packaging
	touch $@

# One slow test imports it, and is skipped where it has no wheel.
$(VENV)/.torch: $(VENV)/.dependencies
	-"$(BIN)/python" -m pip install --quiet torch==2.13.0 && touch $@

$(VENV)/.peers: $(VENV)/.dependencies
	"$(BIN)/python" -m pip install --quiet --group peers
	touch $@

$(BUILT): $(VENV)/.dependencies $(NATIVE_SOURCES)
	rm -f "$(VENV)"/.built-*
	"$(BIN)/python" -m pip install --quiet --no-build-isolation --editable ".[headless,opencl]" \
	  --config-settings=build-dir="build/{wheel_tag}" \
	  --config-settings=cmake.define.VSOC_WERROR=$(if $(CI),ON,OFF)
	touch $@
