import json

import pytest

testinfra_hosts = ["ansible://all"]


@pytest.fixture
def home(host):
    return host.ansible.get_variables()["hermes_maintenance_homes"][0]


def test_every_profile_is_pruned_by_its_hosts_policy(host, home):
    variables = host.ansible.get_variables()
    stores = json.loads(host.check_output("python3 %s status --json", f"{home}/maintenance/runner.pyz"))["stores"]
    assert {store["profile"]: store["sessions"] for store in stores} == variables["expected_sessions"]
    assert {(store["schema"], store["python"], store["overdue"]) for store in stores} == {
        (variables["expected_schema"], variables["hermes_maintenance_python"], None)
    }


def test_the_account_has_one_crontab_line(host):
    assert host.check_output("crontab -l").count("runner.pyz") == 1


def test_all_files_are_private_and_the_accounts_own(host, home):
    assert host.check_output("find %s -name '*.jsonl.gz'", home)
    assert (
        host.check_output("find %s -mindepth 1 ! -user $(id -u) -o -path '*/session-archive*' -perm /077", home) == ""
    )
