# Each target does its own set-up. `make test PYTHON=python3.13 VENV=.venv-313` tries another Python.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Without cached bytecode, every test process compiles napari and this package again.
unexport PYTHONDONTWRITEBYTECODE

# The tests send real key events, so they get a screen of their own wherever Xvfb is to be had.
SCREEN = $(if $(shell command -v xvfb-run),xvfb-run -a -s "-screen 0 1920x1200x24")
QT = pyqt6
PYTEST = QT_API=$(QT) PYTEST_QT_API=$(QT) OMP_NUM_THREADS=1 $(SCREEN) $(BIN)/python -m pytest

# napari.yaml and the sample are copied on install, so a change to them needs another.
INSTALLED_FROM := pyproject.toml napari.yaml $(shell find sample_data -type f)

.PHONY: demo test test-quick test-long lint test-pyside test-stateful test-gpu test-install benchmarks
.PHONY: test-window test-napari test-newest test-uv installer installer-lock test-windows

demo: $(VENV)/.qt
	scripts/debian-packages.sh window
	$(BIN)/concord demo

# mypy keeps only one core busy, so the tests start beside it.
test:
	$(MAKE) -j2 lint test-quick

test-quick: $(VENV)/.dev
	scripts/debian-packages.sh window tests
	$(PYTEST) -n 2 --dist loadfile -m "not long"

test-long: $(VENV)/.dev
	scripts/debian-packages.sh window tests
	$(PYTEST) -n 2 --dist loadfile -m long

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-pyside: QT = pyside6
test-pyside: $(VENV)/.dev $(VENV)/.pyside
	scripts/debian-packages.sh window tests
	$(PYTEST) tests/plugin

# Each in an environment of its own, since the others keep whichever napari they got first.
NAPARI = 0.9
test-napari:
	$(MAKE) test-window VENV=.venv-napari-$(NAPARI) ALSO="napari==$(NAPARI).*"

test-window: $(VENV)/.dev
	scripts/debian-packages.sh window tests
	$(PYTEST) -n 2 --dist loadfile tests/plugin

# The newest for which scikit-image has wheels.
NEWEST = 3.14
test-newest: build/python-$(NEWEST)/bin/python
	$(MAKE) test-quick test-long PYTHON=$< VENV=.venv-newest

test-stateful: $(VENV)/.dev
	scripts/debian-packages.sh tests
	$(BIN)/python -m benchmarks.stateful 1000 200

test-gpu: $(VENV)/.dev
	$(BIN)/python -m pytest -m gpu tests/detector
	$(BIN)/python -m benchmarks.detector_gpu

test-install: $(VENV)/.qt
	scripts/debian-packages.sh window tests
	$(SCREEN) scripts/check-install.sh $(BIN)/python

test-uv: $(VENV)/.uv
	scripts/debian-packages.sh window tests
	$(SCREEN) scripts/check-uv-tool.sh $(BIN)/uv

# The Python that compiles the installers' bytecode must be the one that they bundle.
TOOLS := build/python-3.13/bin/python
SIZES = annotator full

installer: build/.installer-tools
	scripts/debian-packages.sh installer
	$(TOOLS) -m installer.build $(SIZES)

installer-lock: build/.installer-tools
	$(TOOLS) -m installer.lock $(if $(UPGRADE),--upgrade)

# It tests the files in dist/ as they are, and builds them only if there are none.
test-windows: build/.installer-tools $(if $(wildcard dist/*-annotator-setup.exe),,installer)
	scripts/debian-packages.sh window wine
	xvfb-run -a -s "-screen 0 1366x768x24" $(TOOLS) -m installer.check $(STEPS)

build/.installer-tools: installer/tools.txt | $(TOOLS)
	$(TOOLS) -m pip install --quiet --requirement $<
	touch $@

.PRECIOUS: build/python-%/bin/python
build/python-%/bin/python:
	@command -v micromamba >/dev/null || { echo "Install micromamba: see docs/install.md"; exit 1; }
	micromamba create --quiet --yes --override-channels -c conda-forge -p $(CURDIR)/build/python-$* python=$* pip

benchmarks: $(VENV)/.dev
	scripts/debian-packages.sh window tests
	$(SCREEN) $(BIN)/python -m benchmarks

$(BIN)/python:
	scripts/debian-packages.sh venv $(PYTHON)
	$(PYTHON) -m venv $(VENV)

# uv takes a third of pip's time. It reads UV_DEFAULT_INDEX, and not pip's settings.
$(VENV)/.qt $(VENV)/.dev $(VENV)/.pyside: $(VENV)/.%: $(INSTALLED_FROM) | $(VENV)/.uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --reinstall-package napari-concord \
		--editable ".[$*]" $(if $(ALSO),"$(ALSO)")
	touch $@

$(VENV)/.uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	touch $@
