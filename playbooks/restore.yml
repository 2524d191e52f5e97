---
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml

- name: Restore Hermes sessions
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  tasks:
    - name: Restore
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: restore
      vars:
        _hermes_fleet: true

    - name: Summarize, and fail if no host has a profile or a session that was named
      hermes_ops.sessions.hermes_report:
      run_once: true # noqa: run-once[task]
