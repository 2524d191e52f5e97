---
- name: Maintain Hermes session stores
  ansible.builtin.import_playbook: playbooks/maintain.yml
