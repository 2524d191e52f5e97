---
# Imported by the other playbooks. With no inventory at all, they address the local machine.
- name: Begin
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  tasks:
    - name: Give all hosts one run id
      ansible.builtin.set_fact:
        _hermes_run: "{{ now(utc=true, fmt='%Y%m%dT%H%M%SZ') }}-{{ '%06x' | format(16777216 | random) }}"
        _hermes_now: "{{ now(utc=true, fmt='%Y-%m-%dT%H:%M:%SZ') }}"
        _hermes_problem: {}
        _hermes_halted: false
      run_once: true # noqa: run-once[task]
