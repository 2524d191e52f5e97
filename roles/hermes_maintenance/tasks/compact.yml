---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Merge duplicates
  ansible.builtin.import_tasks: call_compact.yml
