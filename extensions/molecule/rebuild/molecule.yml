---
# Started by tests/integration/test_remote.py, which provides sshd, a restic server, a stand-in model, the accounts and the inventory.
prerun: false
ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
  executor:
    args:
      ansible_playbook:
        - --inventory=${HERMES_FLEET_INVENTORY}
  cfg:
    ssh_connection:
      pipelining: true
verifier:
  name: testinfra
  options:
    ansible-inventory: ${HERMES_FLEET_INVENTORY}
scenario:
  test_sequence: [prepare, check, converge, idempotence, verify]
