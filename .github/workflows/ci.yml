---
name: CI
"on": [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --privileged --init # the tests make mount namespaces and small disks
    env:
      # The stores of newer Hermes schemas are not in this repository, so their tests skip here.
      HERMES_SESSIONS_MAY_LACK: the sample stores in ../shared
    steps:
      - name: Install what checking out needs
        run: apt-get update && apt-get install -y git ca-certificates curl bzip2
      - name: Check out
        uses: actions/checkout@v4
      - name: Install micromamba
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Lint and test
        run: bash .ci/run
      - name: Fuzz the readers
        run: make fuzz
  macos:
    runs-on: macos-latest
    env:
      HERMES_SESSIONS_CACHE: /tmp/hermes-sessions-cache
    steps:
      - name: Check out
        uses: actions/checkout@v4
      - name: Install a Python for Hermes and Ansible
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the tests' tools
        run: make .venv/ready
      - name: Test the engine's main jobs
        run: >-
          .venv/bin/pytest -m "not slow" tests/unit/pipeline/test_pipeline.py
          tests/unit/commands/test_restore.py tests/unit/commands/test_restore_database.py
      - name: Prune and undo with the playbooks, under Apple's Python and SQLite
        run: |
          export PATH="$PWD/.venv/bin:$PATH" STORE="$RUNNER_TEMP/home"
          python -c 'import os, tests.support.homes as h; h.Home(os.environ["STORE"]).fill(20, 200)'
          count() { sqlite3 "$STORE/state.db" 'SELECT count(*) FROM sessions'; }
          set -- -e hermes_maintenance_homes="$STORE" -e hermes_maintenance_python=/usr/bin/python3
          ansible-playbook maintain.yml "$@" -e hermes_maintenance_schedule=keep
          test "$(count)" -eq 0
          ansible-playbook restore.yml "$@" -e hermes_maintenance_run=last
          test "$(count)" -eq 20
