---
- name: Find conversations, changing nothing
  ansible.builtin.import_playbook: playbooks/find.yml
