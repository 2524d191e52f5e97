---
- name: Prove that the copies of Hermes session stores restore
  ansible.builtin.import_playbook: playbooks/verify.yml
