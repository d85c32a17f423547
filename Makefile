# Each target sets up what it needs in .venv. None needs a GPU or root.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
PIP := "$(VENV)/bin/python" -m pip --quiet --disable-pip-version-check
missing = $(if $(shell command -v $(1)),,$(2))

# Without a toolkit, NVIDIA's wheels supply nvcc. Two links give them the layout that it expects.
TOOLKIT := $(call missing,nvcc,cuda)
BUILD_TOOLS := $(call missing,cmake,cmake) $(call missing,ninja,ninja)
PYTHON_FOLDER := $(shell $(PYTHON) -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
WHEELS := $(VENV)/lib/$(PYTHON_FOLDER)/site-packages/nvidia/cu13
RUN := PATH="$(VENV)/bin:$$PATH:$(WHEELS)/bin"
HAS_GPU = $(shell nvidia-smi -L 2>/dev/null | grep -m1 '^GPU')

.PHONY: demo test test-full lint bench visit fuzz clean

demo: .venv/installed
	$(RUN) CLANGPASS_LOG=1 $(if $(HAS_GPU),,CLANGPASS_EMULATE=1) $(MAKE) -B -C examples/denoise NVCC=clangpass-nvcc
	$(RUN) CLANGPASS_LOG=1 $(if $(HAS_GPU),,clangpass emulate) examples/denoise/denoise

test: .venv/installed-dev
	tests/install-tools
	$(RUN) pytest -q -n auto -m "not full" $(ARGS)

test-full: .venv/installed-dev
	tests/install-tools
	$(RUN) pytest -q -n auto $(ARGS)

lint: .venv/installed-dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) lint-imports --no-cache
	$(RUN) mypy

bench: .venv/installed
	$(RUN) python -m benchmarks $(ARGS)

visit: .venv/installed
	$(RUN) python -c 'import xdist' 2>/dev/null || $(PIP) install pytest pytest-xdist
	$(RUN) python -m benchmarks.visit $(ARGS)

fuzz: .venv/installed
	$(RUN) python -m tests.fuzz $(if $(HAS_GPU),--gpu) $(ARGS)

clean:
	rm -rf .venv build dist
	$(MAKE) -C examples/denoise clean

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install --editable ".$(if $(TOOLKIT),[$(TOOLKIT)])"
	$(if $(TOOLKIT),cd "$(WHEELS)" && ln -sfn lib lib64 && ln -sf libcudart.so.13 lib/libcudart.so)
	"$(VENV)/bin/python" -m compileall -q clangpass ir_features predictor runtime_hook
	touch $@

.venv/installed-dev: .venv/installed constraints.txt
	$(PIP) install --constraint constraints.txt --editable ".[train,dev]" $(BUILD_TOOLS)
	touch $@
