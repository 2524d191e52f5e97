---
- name: Rebuild Hermes session stores
  ansible.builtin.import_playbook: playbooks/rebuild.yml
