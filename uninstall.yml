---
- name: Remove the schedule, the runner, the plugin and the caches
  ansible.builtin.import_playbook: playbooks/uninstall.yml
