#!/usr/bin/env bash
# `make sanity`: ansible-test and galaxy-importer on the built collection. ansible-test refuses the links of a clone.
# Further arguments go to `ansible-test sanity`, such as `--test pylint`. The importer is then left out.
set -euo pipefail
tools=$(dirname "$(realpath "$0")")
tarball=$(realpath "$1")
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Both tools write into the home folder, so they get their own. It keeps their environments for the next run.
home=$(dirname "$tools")/.sanity_cache
mkdir -p "$home/.config" "$home/.ansible/test/cache"
for settings in .config/pip .config/uv .pip .netrc; do
  if [ -e "$HOME/$settings" ]; then ln -sfn "$HOME/$settings" "$home/$settings"; fi
done
export HOME=$home
unset ANSIBLE_HOME XDG_CACHE_HOME

# ansible-test downloads pip's bootstrap script from its own server, unless it is here. The name has the version of pip
# that our ansible-core asks for. After an upgrade, ansible-test's error gives the new name.
cp "$tools/get_pip.py" "$HOME/.ansible/test/cache/get_pip_24_2.py"

ansible-galaxy collection install -p "$scratch" "$tarball"
cd "$scratch/ansible_collections/hermes_ops/sessions"
ansible-test sanity --local --python "$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')" "$@"
[ $# -eq 0 ] || exit 0

# The importer wants its own, older ansible-lint.
cd "$scratch"
uv venv -q --python "$(command -v python)" importer
uv pip install -q --python importer/bin/python galaxy-importer==0.4.44
PATH="$scratch/importer/bin:$PATH" python -m galaxy_importer.main "$tarball"
