---
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml

- name: Prove that the copies of Hermes session stores restore
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  tasks:
    - name: Verify, and put off any failure until after the summary
      ansible.builtin.import_tasks: tasks/attempt.yml
      vars:
        _hermes_job: verify

    - name: Summarize
      ansible.builtin.import_tasks: tasks/finish.yml
      vars:
        _hermes_no_files: true
