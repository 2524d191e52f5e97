---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Repair
  ansible.builtin.import_tasks: call_repair.yml
