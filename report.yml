---
- name: Report on Hermes session stores
  ansible.builtin.import_playbook: playbooks/report.yml
