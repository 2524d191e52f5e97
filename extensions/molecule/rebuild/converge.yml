---
- name: Rebuild it on the new host
  ansible.builtin.import_playbook: ../../../playbooks/rebuild.yml
  vars:
    hermes_maintenance_hosts: web2
    hermes_maintenance_from_host: web1
