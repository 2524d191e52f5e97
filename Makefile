PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export LC_ALL := C.UTF-8

.PHONY: demo test test-slow test-hosts test-model test-engine-on lint generate bench fuzz dist sanity hermes

demo: .venv/ready
	@python -m tools.demo

test: hermes
	pytest -n 2 --dist worksteal -m "not slow"

test-slow: hermes
	pytest -n 2 --dist worksteal -m slow

# A booted systemd, podman, BusyBox, ext4 and Btrfs, and the remote's tests on each restic. Needs root, debootstrap,
# btrfs-progs and what .ci/run installs. The mount namespace takes the loop disks with it if the tests are killed.
test-hosts: export HERMES_SESSIONS_NO_SKIP := 1
test-hosts: hermes
	python -m tools.debian_host
	unshare --mount pytest -n 2 --dist loadfile tests/hosts
	for version in 0.14 0.18 0.19; do \
	  HERMES_SESSIONS_RESTIC=$$version pytest -n 2 --dist worksteal tests/unit/remote tests/unit/copies/test_off_host.py || exit; \
	done

# Against a real OpenAI-compatible server: make test-model URL=http://127.0.0.1:8080/v1 [MODEL=name]
test-model: hermes
	HERMES_TEST_MODEL_URL="$(URL)" HERMES_TEST_MODEL="$(MODEL)" pytest -s tests/model

# The engine's tests under another Python and SQLite: make test-engine-on OTHER=/path/to/python
test-engine-on: hermes
	uv pip install -q --python $(OTHER) pytest==8.4.2 pytest-xdist==3.8.0 PyYAML==6.0.3 hypothesis==6.141.1
	$(OTHER) -m pytest -n 2 tests/unit

lint: .venv/ready
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache
	python -m tools.generate --check
	ANSIBLE_COLLECTIONS_PATH=$(CURDIR)/collections ansible-lint --offline --profile production
	antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .
	antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml

generate: .venv/ready
	python -m tools.generate

# make bench [ONLY="usual live"] [DUPLICATES=sessions.jsonl] [EMBEDDINGS=model]
bench: hermes
	DUPLICATES="$(DUPLICATES)" EMBEDDINGS="$(EMBEDDINGS)" python -m tests.benchmarks $(ONLY)

fuzz: hermes
	python -m tests.fuzz $(or $(SECONDS_EACH),20)
	python -m tests.fuzz.months --disasters --steps 5 $(or $(HISTORIES),1000)
	python -m tests.fuzz.months $(or $(HISTORIES),1000)
	python -m tests.fuzz.damage $(or $(ROUNDS),1000)
	python -m tests.fuzz.harm

dist: .venv/ready
	ansible-galaxy collection build --force --output-path dist

sanity: export ANSIBLE_HOME := $(CURDIR)/.sanity_cache/.ansible
sanity: dist
	tools/sanity.sh dist/hermes_ops-sessions-*.tar.gz

hermes: .venv/ready
	@python -m tools.hermes_envs >/dev/null
	@python -m tools.embedding_model

.venv/ready: requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv==0.13.15
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -r requirements-dev.txt
	touch $@
