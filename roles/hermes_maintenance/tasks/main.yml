---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Maintain
  ansible.builtin.import_tasks: call_maintain.yml
