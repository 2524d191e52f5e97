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
