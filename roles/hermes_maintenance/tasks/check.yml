---
# A misspelt variable would leave its default in force, and delete by the wrong rule.
- name: Refuse unknown variables
  ansible.builtin.fail:
    msg: "{{ _hermes_maintenance_complaints | join(' ') }}"
  when: _hermes_maintenance_complaints | length > 0
  vars:
    _hermes_maintenance_complaints: "{{ query('ansible.builtin.varnames', '(?i)^hermes_maint') | hermes_ops.sessions.unknown_variables }}"
