---
- name: Summary
  hermes_ops.sessions.hermes_report:
    dest: "{{ hermes_maintenance_report_dir | default('hermes-report', true) if _hermes_job in ['main', 'facts', 'erase', 'audit'] else omit }}"
    read_only: "{{ _hermes_job in ['facts', 'find', 'audit'] }}"
    fail_on_urgent: "{{ _hermes_job in ['main', 'facts', 'backup', 'export', 'verify'] and hermes_maintenance_fail_on_urgent | default(false, true) }}"
    undo_playbook: "{{ omit if _hermes_job in ['restore', 'repair', 'rebuild'] else playbook_dir ~ '/restore.yml' }}"
  register: _hermes_report
  run_once: true # noqa: run-once[task]

- name: Done
  ansible.builtin.meta: end_play
  when: _hermes_report.failures | length == 0

- name: Fail the hosts that had a problem
  ansible.builtin.fail:
    msg: The summary above says why.
  when: inventory_hostname in _hermes_report.failures
