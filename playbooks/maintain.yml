---
- name: Maintain Hermes session stores
  hosts: &hosts "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  serial: "{{ hermes_maintenance_serial | default('100%') }}"
  gather_facts: false
  vars: &vars
    _hermes_job: main
  tasks:
    - name: Do the job
      ansible.builtin.import_tasks: tasks/attempt.yml

- name: Report
  hosts: *hosts
  gather_facts: false
  vars: *vars
  tasks:
    - name: Say what came of it
      ansible.builtin.import_tasks: tasks/finish.yml
