---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Restore
  ansible.builtin.import_tasks: call_restore.yml
