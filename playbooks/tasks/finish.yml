---
- name: Report, and publish the artifacts even if the files cannot be written
  run_once: true # noqa: run-once[task]
  block:
    - name: Summary
      hermes_ops.sessions.hermes_report:
        about: "{{ _hermes_about | default('stores') }}"
        dest: "{{ omit if _hermes_no_files is defined else hermes_maintenance_report_dir | default('hermes-report', true) }}"
        read_only: "{{ _hermes_read_only | default(false) }}"
        fail_on_urgent: "{{ _hermes_about is undefined and hermes_maintenance_fail_on_urgent | default(false, true) }}"
        undo_playbook: "{{ playbook_dir }}/restore.yml"
      register: _hermes_report
      ignore_errors: true

    - name: Publish the job artifacts
      ansible.builtin.set_stats:
        data: "{{ _hermes_report.artifacts | default({}) }}"
        aggregate: false

- name: Fail the hosts that had a problem
  ansible.builtin.fail:
    msg: "{{ _hermes_report.msg if _hermes_report is failed else _hermes_report.failures[inventory_hostname] }}"
  when: _hermes_report is failed or inventory_hostname in _hermes_report.failures
