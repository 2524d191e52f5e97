"""python.sh, which a schedule calls in place of an interpreter.

Hermes deletes its Python when it updates, and a host may have no other, so this is shell. Any Python that works will
do:
the runner moves on to the right one by itself.
"""

from __future__ import annotations

import os
import shlex

from ...store.hermes.install import OWN_LAUNCHER

NAME = "python.sh"
_HEADING = """#!/bin/sh
# Managed by hermes_ops.sessions, format 1. Runs a file of this folder under a Python that the host has now.
"""
_SEARCH = r"""
file=${1:?usage: sh python.sh runner.pyz [ARGUMENT...]}
shift
given_path=$PATH
PATH=/usr/bin:/bin:$PATH
folder=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit 1
home=${folder%/*}
me=$(id -u)

# No account but root and this one can change the path, or any folder or link on the way to it.
trusted() (
    set -f
    path=$1
    while [ -n "$path" ]; do
        set -- $(ls -ldn -- "$path")
        [ "$3" = 0 ] || [ "$3" = "$me" ] || exit 1
        case $me:$1 in
            *:l*)
                target=$(readlink -- "$path") || exit 1
                case $target in /*) ;; *) target=${path%/*}/$target ;; esac
                trusted "$target" || exit 1 ;;
            *:d????????[tT]*) ;;
            *:????????w* | 0:?????w*) exit 1 ;;
        esac
        path=${path%/*}
    done
)

may_run() {
    case $1 in /*) ;; *) return 1 ;; esac
    config=${1%/*/*}/pyvenv.cfg
    [ -f "$1" ] && [ -x "$1" ] && trusted "$1" && { [ ! -e "$config" ] || trusted "$config"; }
}

works() {
    "$1" -I -S -c 'import sqlite3, sys; sys.exit(sys.version_info < (3, 9))' </dev/null >/dev/null 2>&1 && python=$1
}

first_of() {
    for each; do may_run "$each" && works "$each" && return; done
    return 1
}

# Launchers are read, never run. xargs takes the quotes off the word after exec.
behind() {
    for program; do
        for _ in 1 2 3 4 5; do
            [ -f "$program" ] || break
            program=$(sed -n '/^exec /{s/^exec *//;s/ -I -c .*//;s/ "\$@"$//;p;q;}' "$program" |
                xargs printf %s 2>/dev/null)
            case ${program##*/} in
                python*) first_of "$program" && return; break ;;
                hermes) first_of "${program%/*}/python" && return ;;
            esac
        done
    done
    return 1
}

if { [ "$me" != 0 ] && works "$installed_under"; } ||
    first_of "$installed_under" ||
    behind "$home/$own_launcher" "$HOME/.local/bin/hermes" /usr/local/bin/hermes ||
    first_of "$home"/tools/python-*/bin/python3 "${installed_under%/*/*/*}"/*python-*/bin/python3 \
        "$home"/hermes-agent/venv/bin/python "$home"/hermes-agent/.venv/bin/python \
        "$home"/venv/bin/python "$home"/.venv/bin/python \
        /usr/bin/python3 /usr/local/bin/python3 "$(command -v python3)"
then
    PATH=$given_path
    exec "$python" -I "$folder/$file" "$@"
fi

message="Error: nothing was maintained on $(uname -n): $installed_under cannot be run, and no other Python 3.9+"
message="$message was found that only its owner and root can change. Repair Hermes's installation or install python3."
printf '%s\n' "$message" >&2
(umask 077; printf '%s\n%s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$message" >>"$folder/runner.log")
[ -z "$notify_command" ] || printf '%s\n' "$message" | PATH=$given_path /bin/sh -c "$notify_command"
exit 1
"""


def script(python: str, notify_command: str) -> bytes:
    """A virtual environment may be gone tomorrow, as Ansible's often is. Its base will do as well."""
    known = {
        "installed_under": os.path.realpath(python),
        "own_launcher": OWN_LAUNCHER,
        "notify_command": notify_command,
    }
    return os.fsencode(_HEADING + "".join(f"{name}={shlex.quote(value)}\n" for name, value in known.items()) + _SEARCH)
