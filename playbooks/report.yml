---
- name: Report on Hermes session stores, changing nothing
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  vars:
    _hermes_job: facts
    # hostvars has what the user set, and not the role's default.
    hermes_maintenance_gather_subset: "{{ hostvars[inventory_hostname].hermes_maintenance_gather_subset | default(['storage', 'health']) }}"
  tasks:
    - name: Do the job
      ansible.builtin.import_tasks: tasks/attempt.yml

    - name: Say what came of it
      ansible.builtin.import_tasks: tasks/finish.yml
