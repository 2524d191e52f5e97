#!/usr/bin/env bash
# `make sanity`: ansible-test and galaxy-importer on the built collection. ansible-test refuses the links of a clone.
set -euo pipefail
tarball=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

ansible-galaxy collection install -p "$scratch" "$tarball"
cd "$scratch/ansible_collections/hermes_ops/sessions"
ansible-test sanity --local --python "$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')"

# The importer wants its own, older ansible-lint.
cd "$scratch"
uv venv -q --python "$(command -v python)" importer
uv pip install -q --python importer/bin/python galaxy-importer==0.4.44
PATH="$scratch/importer/bin:$PATH" python -m galaxy_importer.main "$tarball"
