---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Prepare for the remote
  ansible.builtin.include_tasks: remote.yml
  when: hermes_maintenance_remote | default('', true) | length > 0

- name: Back up
  ansible.builtin.import_tasks: call_backup.yml
