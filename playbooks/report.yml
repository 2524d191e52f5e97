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
    # A host that failed here would take no further part, and with all hosts gone there would be no report.
    - name: Look, and put off any failure until after the report
      ignore_unreachable: true
      block:
        - name: Look
          ansible.builtin.import_role:
            name: hermes_ops.sessions.hermes_maintenance
            tasks_from: facts
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            _hermes_problem: {status: failed, reason: "{{ ansible_failed_result.msg | default('a task failed') }}"}

    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
      vars:
        _hermes_read_only: true
