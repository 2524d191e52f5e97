---
- name: Find conversations, changing nothing
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  vars:
    _hermes_job: find
  tasks:
    - name: Do the job
      ansible.builtin.import_tasks: tasks/attempt.yml

    - name: Say what came of it
      ansible.builtin.import_tasks: tasks/finish.yml
