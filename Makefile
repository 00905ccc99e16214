PYTHON ?= python3
BIN := .venv/bin
COURSE := $(BIN)/python -m tools.course
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.lock
MDBOOK_VERSION := 0.5.2
MDBOOK := build/mdbook-$(MDBOOK_VERSION)/bin/mdbook
WEB := tools/book/web
ESBUILD := $(WEB)/node_modules/.bin/esbuild
BUNDLE := $(ESBUILD) --bundle --minify --log-level=warning --outdir=build/web
GECKODRIVER := build/geckodriver-0.37.1/bin/geckodriver
PORT ?= 8000
PROXY := build/proxy/node_modules/.bin/configurable-http-proxy

.PHONY: lab setup check lint test lessons curriculum tables book serve browser-check hub-check lowest demo-class bench lock

lab: .venv/lab-ready
	$(BIN)/gpuplan lab my-course -- $(LAB_FLAGS)

setup: .venv/dev-ready

check: lint test lessons

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test: setup
	$(BIN)/pytest --quiet --numprocesses auto -m "not browser and not hub"

lessons: setup
	$(COURSE) check

curriculum: setup
	$(COURSE) generate

tables: setup
	$(COURSE) tables $(if $(ALPHA),--alpha $(ALPHA)) $(if $(FLOOR),--floor $(FLOOR)) $(if $(SEED),--seed $(SEED))

book: setup $(MDBOOK) $(ESBUILD) build/web-packages
	$(BUNDLE) $(WEB)/book.js $(WEB)/lesson.js
	$(BUNDLE) $(WEB)/worker.js --format=esm '--external:node:*' --external:ws
	$(BIN)/python -m tools.book $(ONLY)
	MDBOOK_LOG=warn $(MDBOOK) build
	$(BIN)/python -m tools.book.search
	@echo "The book is in build/book/. To work in it, run: make serve"

serve: book
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory build/book $(PORT)

browser-check: book $(GECKODRIVER)
	PATH="$(CURDIR)/$(dir $(GECKODRIVER)):$$PATH" $(BIN)/pytest --quiet -m browser

hub-check: setup $(PROXY)
	$(BIN)/pytest --quiet -m hub

# Numba keeps one cache for a file, so the older Numba is given its own.
lowest: setup
	rm -rf build/lowest
	$(BIN)/uv venv --quiet --python $(BIN)/python build/lowest
	$(BIN)/uv pip install --quiet --python build/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python build/lowest pytest hypothesis
	NUMBA_CACHE_DIR="$(CURDIR)/build/lowest/numba" build/lowest/bin/pytest --quiet --disable-warnings tests/manual

demo-class: setup
	$(BIN)/python -m tools.demo

bench: setup $(if $(filter hub,$(or $(ONLY),hub)),$(PROXY))
	$(if $(filter book,$(or $(ONLY),book)),$(MAKE) book ONLY=)
	set -e; for script in $(or $(ONLY:%=benchmarks/%.py),benchmarks/[a-z]*.py); do \
		echo "== $$script"; PYTHONPATH=. $(BIN)/python $$script; done

lock: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make lab PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv

build/mdbook-%/bin/mdbook:
	@command -v micromamba >/dev/null || { echo "The book needs micromamba, to fetch mdBook $*. Or use your own: make book MDBOOK=/path/to/mdbook"; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/build/mdbook-$*" --override-channels --channel conda-forge mdbook=$*

build/geckodriver-%/bin/geckodriver:
	micromamba create --yes --quiet --prefix "$(CURDIR)/build/geckodriver-$*" --override-channels --channel conda-forge geckodriver=$*

$(ESBUILD): $(WEB)/package-lock.json
	@command -v npm >/dev/null || { echo "The book needs Node.js 20 and npm, to fetch its editor and its Python."; exit 1; }
	npm ci --silent --prefix $(WEB)
	touch $@

build/web-packages: $(WEB)/requirements.txt | $(BIN)/uv
	rm -rf $@
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $@ --requirements $< --only-binary :all: \
		--python-version 3.14 --python-platform wasm32-pyemscripten_2026_0
	touch $@

$(PROXY):
	@command -v npm >/dev/null || { echo "JupyterHub's proxy needs Node.js 20 and npm."; exit 1; }
	npm install --silent --prefix build/proxy configurable-http-proxy@5.3.0

.venv/lab-ready: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/dev-ready: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/lab-ready
