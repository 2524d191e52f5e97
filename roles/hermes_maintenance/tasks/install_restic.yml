---
- name: Install restic
  ansible.builtin.package:
    name: restic
  become: true

- name: Do the job
  ansible.builtin.include_tasks: "{{ _hermes_maintenance_call }}"
