---
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml

- name: Report on Hermes session stores, changing nothing
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  vars:
    # hostvars has what the user set, and not the role's default.
    hermes_maintenance_gather_subset: "{{ hostvars[inventory_hostname].hermes_maintenance_gather_subset | default(['storage', 'health']) }}"
  tasks:
    - name: Look, and put off any failure until after the report
      ansible.builtin.import_tasks: tasks/attempt.yml
      vars:
        _hermes_job: facts

    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
      vars:
        _hermes_read_only: true
