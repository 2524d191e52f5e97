---
# A misspelt variable, or a value that -e cut at a space, would delete by the wrong rule.
- name: Refuse unknown variables
  ansible.builtin.fail:
    msg: "{{ _hermes_maintenance_complaints | join(' ') }}"
  when: _hermes_maintenance_complaints | length > 0
  vars:
    _hermes_maintenance_complaints: >-
      {{ query('ansible.builtin.varnames', '(?i)^hermes_maint', '^_raw_params$') | hermes_ops.sessions.unknown_variables }}
