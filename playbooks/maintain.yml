---
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml
  vars:
    _hermes_takes_a_plan: true

- name: Maintain Hermes session stores
  hosts: &hosts "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  serial: "{{ hermes_maintenance_serial | default('100%') }}"
  gather_facts: false
  tasks:
    - name: Look for trouble in the batches before
      ansible.builtin.set_fact:
        _hermes_halted: >-
          {{ ansible_play_hosts_all | map('extract', hostvars)
             | hermes_ops.sessions.halts(hermes_maintenance_fail_on_urgent | default(false, true) | bool) }}
      run_once: true # noqa: run-once[task]
      when: ansible_play_batch | length < ansible_play_hosts_all | length

    # A host that failed here would take no further part, and with all hosts gone there would be no report.
    - name: Maintain, and put off any failure until after the report
      when: not _hermes_halted
      ignore_unreachable: true
      block:
        - name: Maintain
          ansible.builtin.import_role:
            name: hermes_ops.sessions.hermes_maintenance
      rescue:
        - name: Note the failure
          ansible.builtin.set_fact:
            _hermes_problem: {status: failed, reason: "{{ ansible_failed_result.msg | default('a task failed') }}"}

- name: Report
  hosts: *hosts
  gather_facts: false
  tasks:
    - name: Report
      ansible.builtin.import_tasks: tasks/finish.yml
