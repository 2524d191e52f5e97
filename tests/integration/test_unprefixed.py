"""A variable that lacks its prefix is never ignored in silence by the playbooks."""

import json

import pytest

from plugins.plugin_utils._checks import unprefixed_variables
from plugins.plugin_utils._variables import COMMON_NAMES, DISTINCT_NAMES, variables
from tests.support.playbooks import inventory, play
from tools.hermes_envs import ROOT


def test_every_variable_is_classed_as_distinct_or_common():
    assert sorted([*DISTINCT_NAMES, *COMMON_NAMES]) == sorted(variables())


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("zombie_after", "zombie_after"),
        ("PRUNE_AFTER", "prune_after"),
        ("min-idle", "min_idle"),
        ("maxLock", "max_lock"),
        ("hermes_prune_after", "prune_after"),
        ("maintenance_prune_after", "prune_after"),
        ("hermes-maintenance-backup", "backup"),
    ],
)
def test_a_name_of_ours_is_refused_on_a_host_that_lacks_the_prefixed_one(name, option):
    right = f"hermes_maintenance_{option}"
    hostvars = {"a": {name: 1, right: 1}, "b": {name: 1}}
    assert not unprefixed_variables(["a"], hostvars)
    assert unprefixed_variables(["a", "b"], hostvars) == [
        f"The variable {name}, set for b, would be ignored: name it {right}."
    ]


@pytest.mark.slow
def test_variables_from_every_source_and_host_stop_the_run_on_all_hosts(home, tmp_path):
    home.add("old", 100)
    before, hosts = home.files(), inventory(tmp_path, first=home, second=home, left_out=home)
    for name, text in {
        "host_vars/second": "min_idle",
        "host_vars/left_out": "tidy_after",
        "group_vars/all": "max_lock",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{text}: 1h")
    output = play(tmp_path, "maintain.yml", *hosts, "-l", "first,second", "-e", "prune_after=365d", expect=2).output
    assert all(f"name it hermes_maintenance_{each}." in output for each in ("prune_after", "min_idle", "max_lock"))
    assert "tidy_after" not in output and output.count("TASK [") == 1 and home.files() == before


@pytest.mark.slow
def test_common_names_only_warn_and_facts_and_magic_variables_do_not(home, tmp_path):
    home.add("old", 100)
    facts = [
        {"ansible.builtin.setup": {"gather_subset": "min"}},
        {"ansible.builtin.set_fact": {"services": "as service_facts sets it", "cacheable": True}},
    ]
    plays = [
        {"hosts": "all", "gather_facts": False, "tasks": facts},
        {"import_playbook": str(ROOT / "maintain.yml"), "vars": {"hermes_maintenance_prune_after": "90d", "run_id": 1}},
    ]
    (tmp_path / "site.json").write_text(json.dumps(plays))
    given = json.dumps({"backup": "{{ not_defined }}", "hermes_python": "3", "python": "3", "prune_after": "1d"})
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    output = play(tmp_path, tmp_path / "site.json", *inventory(tmp_path, first=home), "-e", given, env=env).output
    warned = [line.split()[3] for line in output.splitlines() if line.startswith("[WARNING]: The variable")]
    assert warned == ["backup", "hermes_python", "python", "run_id"] and not home.ids()
