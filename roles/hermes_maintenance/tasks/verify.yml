---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Prepare for the remote
  ansible.builtin.include_tasks: install_restic.yml
  when: hermes_maintenance_remote | default('', true) | length > 0

- name: Verify
  ansible.builtin.import_tasks: call_verify.yml
