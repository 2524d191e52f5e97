---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Gather the facts
  ansible.builtin.import_tasks: call_facts.yml
