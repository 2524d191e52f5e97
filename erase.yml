---
- name: Erase conversations for good
  ansible.builtin.import_playbook: playbooks/erase.yml
