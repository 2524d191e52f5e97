---
# Imported by the other playbooks. With no inventory at all, they address the local machine.
- name: Begin
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  tasks:
    # Not in the role, which shares its variables with other roles. A failure here ends the run for every host.
    - name: Refuse variables that would be ignored
      ansible.builtin.fail:
        msg: >-
          {{ _hermes_unprefixed | join(' ') if _hermes_unprefixed else
             'Only maintain.yml and erase.yml can be bound by hermes_maintenance_plan. Leave it out, or add -e hermes_maintenance_plan=' }}
      when: _hermes_unprefixed | length > 0 or (_hermes_plans | length > 0 and _hermes_takes_a_plan is undefined)
      run_once: true # noqa: run-once[task]
      vars:
        _hermes_plans: "{{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='hermes_maintenance_plan', default='') | select | list }}"
        _hermes_play_names: "{{ query('ansible.builtin.varnames', '.') | difference(hostvars[inventory_hostname].keys() | list) }}"
        _hermes_unprefixed: "{{ ansible_play_hosts_all | hermes_ops.sessions.unprefixed_variables(hostvars, _hermes_play_names) }}"

    - name: Give all hosts one run id
      ansible.builtin.set_fact:
        _hermes_run: "{{ now(utc=true, fmt='%Y%m%dT%H%M%SZ') }}-{{ '%06x' | format(16777216 | random) }}"
        _hermes_now: "{{ now(utc=true, fmt='%Y-%m-%dT%H:%M:%SZ') }}"
        _hermes_problem: {}
        _hermes_halted: false
      run_once: true # noqa: run-once[task]
