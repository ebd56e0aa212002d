PYTHON ?= python3
BIN := .venv/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: setup system demo compose-trial releases test replay record lint lint-workflows fuzz score lock

# Sandboxes see the source read-only, so they cannot leave bytecode for the next one.
setup: system .venv/installed
	@$(BIN)/python -m compileall -q bot workers repro_templates

system:
	@sh deploy/system-packages.sh $(PYTHON)

.venv/installed: pyproject.toml requirements-dev.txt | system
	$(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/pip install --quiet "$$(grep -o '^uv==[^ ]*' requirements-dev.txt)"
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --require-hashes -r requirements-dev.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

demo: setup
	$(BIN)/python -m tests.demo

# As root. Needs docker.io, docker-compose 2, debootstrap and slirp4netns.
compose-trial: setup
	$(BIN)/python -m tests.compose_trial

releases: setup
	$(BIN)/tvm-repro versions install 0.19.0 0.21.0 0.25.0 0.26.0 0.27.0.post1

test: releases
	$(BIN)/pytest -q --numprocesses 3 --dist loadfile

replay: setup
	$(BIN)/python -m tests.replay

# `make record CASES="topk squeeze"` records only those.
record: setup
	$(BIN)/python -m tests.replay --record all $(CASES)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: setup
	HYPOTHESIS_PROFILE=fuzz $(BIN)/pytest -q -m hypothesis --timeout 0 --numprocesses auto

# `make score CHECK=minimize`. The commit check needs TVM_REPRO_TVM_GIT.
CHECK ?= verdict
score: setup
	$(BIN)/python tests/score $(CHECK)

lock:
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) pyproject.toml --extra dev -c requirements.txt --no-annotate -o requirements-dev.txt

# Needs actionlint. Its release 1.7.12 is older than GitHub's keys `cache-mode` and `queue`.
WORKFLOWS := $(wildcard deploy/actions/workflows/*.yml)
lint-workflows: setup
	actionlint -ignore 'unexpected key "(cache-mode|queue)" for "(job|concurrency)"' $(WORKFLOWS)
	$(BIN)/zizmor --offline --quiet --strict-collection --persona pedantic $(WORKFLOWS)
