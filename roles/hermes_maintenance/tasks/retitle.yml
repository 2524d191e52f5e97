---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Replace junk titles
  ansible.builtin.import_tasks: call_retitle.yml
