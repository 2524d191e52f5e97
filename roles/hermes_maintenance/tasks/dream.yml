---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Check the filters
  ansible.builtin.import_tasks: only_match.yml

- name: Write the memory index
  ansible.builtin.import_tasks: call_dream.yml
