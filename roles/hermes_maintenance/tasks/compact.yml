---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Check the filters
  ansible.builtin.import_tasks: only_match.yml

- name: Merge duplicates
  ansible.builtin.import_tasks: call_compact.yml
