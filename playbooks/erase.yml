---
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml
  vars:
    _hermes_takes_a_plan: true

- name: Erase conversations for good
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  tasks:
    - name: Erase, and put off any failure until after the summary
      ansible.builtin.import_tasks: tasks/attempt.yml
      vars:
        _hermes_job: erase

    - name: Summarize
      ansible.builtin.import_tasks: tasks/finish.yml
      vars:
        _hermes_about: erase
