---
- name: Install restic
  ansible.builtin.package:
    name: restic
  become: true
  when: hermes_maintenance_remote_install | bool
